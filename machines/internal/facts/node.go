package facts

import (
	"cmp"
	"slices"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// A Node is one life of a host in the cluster. A host that is replaced gets a new one.
type Node struct {
	ID    string
	Role  events.Role
	Host  desired.Host
	Place Place
	State events.NodeState
	// Unlisted is set if the manifest does not list it.
	Unlisted bool
	// Successor is set if it takes another node's place, and Replaced once another has taken its own.
	Successor, Replaced bool

	// Known is what Kubernetes knows it by. Like Keys and Data, it outlasts a probe that fails.
	Known struct{ Name, IP string }
	Keys  map[string]string
	Data  EtcdData
	// keysHeldCA is the CA that the host last held while it had these SSH keys.
	keysHeldCA string

	Step *Step
	Turn Turn
	// ChangedAt is when a step last left it to be verified.
	ChangedAt, FailingSince time.Time
	// These outlast a run that did not finish, so that the same command goes on from there.
	Rebooted, Rejoined, RolledOut bool

	InRun
	// The large parts come last, so that a walk over all nodes reads little memory.
	Seen Observation[events.HostObserved]
	// These are the last events that may have changed what the host holds, and its API server's version.
	contentsStaleAfter, versionStaleAfter uint64
	InCloud
}

// InRun is what holds of a node for one run only.
type InRun struct {
	// Consent is set if the run is to remove it.
	Consent events.Consent
	// Locked is set once the run is written on the host as its owner.
	Locked bool
	// lockFailures counts the lock steps that have failed on it while it answered.
	lockFailures int
	lockFault    *events.Fault
	// Changed is set once the run has begun a change on it that is not first aid.
	Changed bool
	// Rekeyed is set if the run has accepted a new SSH key, and Lost if it gave up a listed host.
	Rekeyed, Lost bool
	// done has the steps that succeeded on it, and confirmed the operations that were verified.
	done, confirmed []events.Step
}

// Name is what people call the node.
func (n *Node) Name() string { return cmp.Or(n.Host.Name, n.Known.Name, n.Host.Address, n.Host.Server) }

// Is reports whether an operator means this node by a name or address.
func (n *Node) Is(name string) bool {
	return slices.Contains([]string{n.Host.Name, n.Host.Address, n.Known.Name, n.Known.IP, n.Server.ID, n.Server.Address, n.Server.PrivateAddress}, name)
}

// Among reports whether any of the names means this node.
func (n *Node) Among(names []string) bool { return slices.ContainsFunc(names, n.Is) }

// IsPlane reports whether it is a control plane.
func (n *Node) IsPlane() bool { return n.Role == events.ControlPlane }

// Member reports whether it completed an init or join.
func (n *Node) Member() bool {
	return n.State == events.Healthy || n.State == events.Joined || n.State == events.Upgraded || n.State == events.Unhealthy
}

// Did reports whether any of the steps has succeeded on it during this run.
func (n *Node) Did(steps ...events.Step) bool {
	return slices.ContainsFunc(n.done, func(step events.Step) bool { return slices.Contains(steps, step) })
}

// JoinedInRun reports whether this run has made it a node, in any way.
func (n *Node) JoinedInRun() bool { return n.Did(events.FinishInit, events.Join, events.Restore) }

// Last is what the latest probe saw of it, however old.
func (n *Node) Last() *events.HostObserved { return &n.Seen.Last }

// Fresh reports whether it was probed since it last changed.
func (n *Node) Fresh() bool { return n.Seen.Fresh() }

// Answers reports whether the latest probe, however old, reached the host.
func (n *Node) Answers() bool { return n.Seen.After(0) && n.Last().Fault == nil }

// Occupied reports whether the host holds anything of a cluster.
func (n *Node) Occupied() bool { return len(n.Last().Traces) > 0 || n.Last().Unfinished.Stage != "" }

// HoldsCluster reports whether it has a cluster's data that may be in use.
func (n *Node) HoldsCluster() bool {
	return n.Member() || n.Last().Unfinished.Stage == events.InitFinishing
}

// UnusedInit reports whether it holds an init of pawl's that nobody can have used.
func (n *Node) UnusedInit() bool {
	stage := n.Last().Unfinished.Stage
	return stage == events.InitBegun || stage == events.InitWaiting
}

// ServesAPI reports whether its API server was ready.
func (n *Node) ServesAPI() bool { return n.Last().Plane != nil && n.Last().Plane.API.OK }

// ServesEtcd reports whether its etcd member was ready.
func (n *Node) ServesEtcd() bool { return n.Last().Plane != nil && n.Last().Plane.Etcd.OK }

// Cordoned reports whether pawl's own cordon is in force on it.
func (n *Node) Cordoned() bool {
	node := n.Last().Node
	return n.Worker.Cordoned || node != nil && node.Cordoned != "" && !node.Schedulable
}

// Version is that of a control plane's API server, or of a worker's kubelet. It may be zero.
func (n *Node) Version() desired.Version {
	switch h := n.Last(); {
	case h.Plane != nil:
		return h.Plane.Version
	case h.Node != nil:
		return h.Node.Version
	}
	return n.Worker.Version
}

// Older reports whether a is known, and older than b.
func Older(a, b desired.Version) bool { return !a.IsZero() && a.Compare(b) < 0 }

// A Place is where a host takes SSH, or what a cloud calls it. It ties the hosts
// of one manifest to those of the next.
type Place struct {
	Address string
	Port    int
}

// PlaceIn returns a host's place under a manifest.
func PlaceIn(m *desired.Cluster, h desired.Host) Place {
	if h.Address == "" {
		return Place{Address: cmp.Or(h.Server, h.Name)}
	}
	return Place{h.Address, cmp.Or(m.Login(h).Port, 22)}
}

// First returns the first node to pass the first test that any node passes, or nil.
func First(nodes []*Node, tests ...func(*Node) bool) *Node {
	for _, test := range tests {
		if i := slices.IndexFunc(nodes, test); i >= 0 {
			return nodes[i]
		}
	}
	return nil
}
