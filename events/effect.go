package events

import "slices"

// An Effect is something that a step may do. A claim is judged by its step's
// effects, and never by the step's name.
type Effect string

// What a step works on.
const (
	Harmless    Effect = "harmless"     // it changes nothing that another step relies on
	Locks       Effect = "locks"        // it makes the run the owner of hosts
	ChangesHost Effect = "changes-host" // it runs on its node's host
	CallsAPI    Effect = "calls-api"    // it goes through a control plane to the API or etcd
	CallsCloud  Effect = "calls-cloud"
)

// What a step does to make a cluster or a node.
const (
	HandsKeys     Effect = "hands-keys" // it gives the host secrets
	Founds        Effect = "founds"     // it makes a new cluster, in which nobody has rights yet
	Opens         Effect = "opens"      // it puts that cluster to use
	Restores      Effect = "restores"   // it makes a cluster from an archive
	Rebuilds      Effect = "rebuilds"   // it makes its node etcd's only member
	Joins         Effect = "joins"
	AddsMember    Effect = "adds-member"
	CreatesServer Effect = "creates-server"
	SetsUpCloud   Effect = "sets-up-cloud" // it makes or mends what the servers have around them
	MarksCloud    Effect = "marks-cloud"   // it labels what others have made there
)

// What a step does to a node that is in service.
const (
	TakesOut        Effect = "takes-out" // its node is out of service until it is verified
	StopsPods       Effect = "stops-pods"
	StopsMember     Effect = "stops-member"
	StopsAPI        Effect = "stops-api"
	Restarts        Effect = "restarts" // it restarts some of its node's programs
	Revives         Effect = "revives"  // it starts those that have stopped
	Reconfigures    Effect = "reconfigures"
	RollsBack       Effect = "rolls-back"
	Renews          Effect = "renews"
	Encrypts        Effect = "encrypts"      // its API server begins to write Secrets encrypted
	Identifies      Effect = "identifies"    // it gives a Node a provider ID, which cannot be changed
	InstallsEtcd    Effect = "installs-etcd" // it changes the patch release of its node's member
	InstallsAPI     Effect = "installs-api"
	InstallsKubelet Effect = "installs-kubelet"
	Uncordons       Effect = "uncordons"
	EndsTurn        Effect = "ends-turn"  // it deletes the mark of its node's operation
	SetsApart       Effect = "sets-apart" // it puts its node in maintenance, where it may be switched off
	TakesBack       Effect = "takes-back" // it ends that
)

// What a step does to the cluster as a whole.
const (
	Stores        Effect = "stores"         // it changes the settings that the cluster keeps
	EvictsPods    Effect = "evicts-pods"    // it restarts workloads, within their budgets
	Deploys       Effect = "deploys"        // it changes pods, which reach the API through the endpoint
	LoadsPlanes   Effect = "loads-planes"   // it gives every control plane heavy work
	Compacts      Effect = "compacts"       // it makes room in etcd
	StallsMembers Effect = "stalls-members" // it blocks each of etcd's members for a while, in turn
	MayReapNodes  Effect = "may-reap-nodes" // it starts a controller that deletes the Nodes it cannot find in the cloud
)

// What a step has machine-controller do.
const (
	CreatesMachines  Effect = "creates-machines"  // it buys servers, which join as workers
	ReplacesMachines Effect = "replaces-machines" // it buys others, and drains and deletes those
)

// What a step does to keys.
const (
	Rekeys        Effect = "rekeys"         // it takes its control plane through a pass of a rotation
	CopiesKeys    Effect = "copies-keys"    // it brings its host to where a control plane is in one
	Certifies     Effect = "certifies"      // it gives Services new certificates from the cluster's CA
	PublishesKeys Effect = "publishes-keys" // it records that every node has been through a pass
)

// What a step destroys.
const (
	Retires        Effect = "retires" // it is part of taking its node out for good
	Undoes         Effect = "undoes"  // it acts only on a host that is blank, or marked as unfinished
	Wipes          Effect = "wipes"
	SetsAside      Effect = "sets-aside" // it stops a node for good, and keeps its data
	RemovesMember  Effect = "removes-member"
	DeletesNode    Effect = "deletes-node"
	DeletesServer  Effect = "deletes-server"
	DeletesAddon   Effect = "deletes-addon"
	TearsDownCloud Effect = "tears-down-cloud" // it deletes what the servers had around them
)

// Effects are all that one step may do.
type Effects []Effect

// Has reports whether any of some effects is among them.
func (e Effects) Has(some ...Effect) bool {
	return slices.ContainsFunc(some, func(effect Effect) bool { return slices.Contains(e, effect) })
}
