package events

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/pawl/pawl/events/desired"
)

// CloudSource is the source of the service for a provider, such as "hetzner".
func CloudSource(provider string) Source { return Source("pawl/" + provider) }

func (s Source) isCloud() bool {
	return strings.HasPrefix(string(s), "pawl/") && s != CLI && s != Controller && s != Probe && s != Executor
}

// CloudRequested asks a cloud's service what is there. The answer is a [CloudObserved].
type CloudRequested struct {
	Cloud desired.Cloud `json:"cloud"`
	// Port is the endpoint's, on which the balancer should listen.
	Port int `json:"port,omitempty"`
	// Hosts were made elsewhere, and are to be matched to their servers.
	Hosts []Sought `json:"hosts,omitempty"`
	// Known are the ids of servers seen before. One that a listing lacks is asked for by id.
	Known []string `json:"known,omitempty"`
	// Destroying reports whether the network and the load balancer may be gone already.
	Destroying bool `json:"destroying,omitempty"`
	// Pools asks which servers are not as these say, and Infrastructure for [CloudObserved.Infrastructure].
	Pools          []PoolSpec `json:"pools,omitempty"`
	Infrastructure bool       `json:"infrastructure,omitempty"`
	// Tag asks for the leftovers that have this [LeftoverTag].
	Tag string `json:"tag,omitempty"`
	// Drains asks a provider that runs the cluster for [Managed.EmptyDirs].
	Drains *DrainSurvey `json:"drains,omitempty"`
}

// Sought is what is known of a host's server: its id, or else IP addresses of it.
type Sought struct {
	Node      string   `json:"node"`
	Server    string   `json:"server,omitempty"`
	Addresses []string `json:"addresses,omitempty"`
}

// Seek returns what is known of the server of a node's host, which Kubernetes knows by an IP address.
func Seek(node string, h desired.Host, ip string) Sought {
	sought := Sought{Node: node, Server: h.Server}
	for _, address := range []string{h.Address, h.PrivateAddress, ip} {
		if _, err := netip.ParseAddr(address); err == nil && !slices.Contains(sought.Addresses, address) {
			sought.Addresses = append(sought.Addresses, address)
		}
	}
	return sought
}

// CloudObserved is a cloud's complete answer. With a fault, all else is unknown.
type CloudObserved struct {
	Fault *Fault `json:"fault,omitempty"`
	// Servers are those that the cluster owns, and those of the hosts sought.
	Servers []Server `json:"servers,omitempty"`
	// Unmatched says, by node, why a host sought has no server or several.
	Unmatched map[string]string `json:"unmatched,omitempty"`
	Balancer  *Balancer         `json:"balancer,omitempty"`
	// Missing says which of them is gone, if the request allowed for that.
	Missing string `json:"missing,omitempty"`
	// Infrastructure answers a request for that.
	Infrastructure Infrastructure `json:"infrastructure,omitzero"`
	// Leftovers are those that a reset has marked as the cluster's. They are unknown if Unlisted says why.
	Leftovers []Leftover `json:"leftovers,omitempty"`
	Unlisted  *Fault     `json:"unlisted,omitempty"`
	// Controller changes with the credentials and settings that the service would
	// give the cloud controller. It is too short to test a guess at them against.
	Controller string `json:"controller,omitempty"`
	// Managed is set by a provider that runs the cluster.
	Managed *Managed `json:"managed,omitempty"`
}

// ServersAssigned records which of the cloud's servers are taken for pooled nodes.
// A node that had another server loses the SSH keys that the log has for it.
type ServersAssigned struct {
	Servers []Assignment `json:"servers"`
}

// Assignment ties a node to a server, by their ids.
type Assignment struct {
	Node   string `json:"node"`
	Server string `json:"server"`
}

// ServersMissing records, by id, the nodes that the cloud's latest answer leaves with
// no address to probe. They count as hosts that do not answer.
type ServersMissing struct {
	Nodes []string `json:"nodes"`
}

// Server is a machine in a cloud.
type Server struct {
	ID string `json:"id"`
	// Name is the one that it was created with if the cluster owns it, whatever it is called now.
	Name string `json:"name"`
	// ProviderID is what the cloud controller calls it.
	ProviderID string       `json:"providerId"`
	Status     ServerStatus `json:"status"`
	// Address is the public one, and PrivateAddress that in the manifest's network. Either may be empty.
	Address        string `json:"address,omitempty"`
	PrivateAddress string `json:"privateAddress,omitempty"`
	// Pool is set if the cluster owns the server, and Node if it was sought.
	Pool string `json:"pool,omitempty"`
	Node string `json:"node,omitempty"`
	// Role is what it was created for, if the cluster owns it.
	Role Role `json:"role,omitempty"`
	// Aliases are the name that it has now, if that is another, and its further addresses.
	Aliases []string `json:"aliases,omitempty"`
	// Outdated names the type or image that it has in the place of its pool's.
	Outdated string `json:"outdated,omitempty"`
}

// ServerStatus is what a server is doing.
type ServerStatus string

// The statuses of a server.
const (
	ServerStarting ServerStatus = "starting"
	ServerRunning  ServerStatus = "running"
	ServerStopped  ServerStatus = "stopped"
	ServerFailed   ServerStatus = "failed"
	ServerDeleting ServerStatus = "deleting"
)

// Balancer is the load balancer in front of the API.
type Balancer struct {
	Address string    `json:"address"`
	Members []Backend `json:"members,omitempty"`
	// Findings are what the cloud shows to be in the way of its traffic, such as a missing rule.
	Findings []Finding `json:"findings,omitempty"`
}

// Backend is a member of a balancer. A cloud knows it by server or by address, so either may be empty.
type Backend struct {
	Server  string `json:"server,omitempty"`
	Address string `json:"address,omitempty"`
	Health  Check  `json:"health,omitzero"`
}

// Finding is a fault in a cloud's settings, and its cure.
type Finding struct {
	Saw string `json:"saw"`
	Fix string `json:"fix"`
}

// Managed is a cluster that its provider runs.
type Managed struct {
	// ID is the provider's for the cluster.
	ID     string `json:"id"`
	Master Master `json:"master"`
	// API reports whether the cluster's own API answered. Only then is each worker's Cordoned known.
	API     Check           `json:"api"`
	Workers []ManagedWorker `json:"workers,omitempty"`
	// Pools is how many workers each pool is meant to have, by the name that they give.
	Pools map[string]int `json:"pools,omitempty"`
	// Unbalanced names the pools in which the provider does not make up for a worker that goes.
	Unbalanced []string `json:"unbalanced,omitempty"`
	// InPlace reports whether a worker keeps its id through an update, and so needs no successor.
	InPlace bool `json:"inPlace,omitempty"`
	// EmptyDirs answers a [DrainSurvey].
	EmptyDirs []EmptyDirs `json:"emptyDirs,omitempty"`
}

// Master is a managed control plane.
type Master struct {
	// Version is the one that runs, never the one that is pending.
	Version desired.Version `json:"version,omitzero"`
	// Updating reports whether the provider has work on it under way.
	Updating bool  `json:"updating,omitempty"`
	Health   Check `json:"health"`
	// Offered are the versions that the provider can bring: its newest of each minor.
	Offered []desired.Version `json:"offered,omitempty"`
	// MaxSkew is by how many minor versions the provider lets a worker trail it, if that is fewer than Kubernetes does.
	MaxSkew int `json:"maxSkew,omitempty"`
}

// ManagedWorker is a worker that the provider runs.
type ManagedWorker struct {
	ID string `json:"id"`
	// Name is that of its Node, once it has one.
	Name string `json:"name,omitempty"`
	Pool string `json:"pool"`
	// Runs and Target are versions in the provider's words, build included. Version is the first without it.
	Runs    string          `json:"runs,omitempty"`
	Target  string          `json:"target,omitempty"`
	Version desired.Version `json:"version,omitzero"`
	// Busy names the provider's work on it, and Leaving reports whether this ends with it gone.
	Busy    string `json:"busy,omitempty"`
	Leaving bool   `json:"leaving,omitempty"`
	// Health passes if the provider calls it healthy and its Node is Ready.
	Health Check `json:"health"`
	// Cordoned reports whether its Node has pawl's cordon.
	Cordoned bool `json:"cordoned,omitempty"`
}

// Order is what a cloud's service needs for a step.
type Order struct {
	Provider string `json:"provider"`
	// Server is the id of the server to delete, or of the managed worker concerned.
	Server string `json:"server,omitempty"`
	// Name is that of the server, or of a managed worker's Node.
	Name string `json:"name,omitempty"`
	// Pool and Zone say what to create, and where.
	Pool string `json:"pool,omitempty"`
	Zone string `json:"zone,omitempty"`
	// Add and Remove change the balancer's members. All others are left alone.
	Add    []Backend `json:"add,omitempty"`
	Remove []Backend `json:"remove,omitempty"`
	// Leftovers are those to mark with Tag, or to delete. One that cannot be marked fails the step only if its kind is Doomed.
	Leftovers []Leftover     `json:"leftovers,omitempty"`
	Tag       string         `json:"tag,omitempty"`
	Doomed    []LeftoverKind `json:"doomed,omitempty"`
	// Hosts are the ids of the servers that have been reset and stay. A volume to delete is detached from these only.
	Hosts []string `json:"hosts,omitempty"`
}

// Type implements [Data].
func (CloudRequested) Type() Type { return "pawl.cloud.requested.v1" }

// Type implements [Data].
func (ServersAssigned) Type() Type { return "pawl.servers.assigned.v1" }

// Type implements [Data].
func (ServersMissing) Type() Type { return "pawl.servers.missing.v1" }

// Type implements [Data].
func (CloudObserved) Type() Type { return "pawl.cloud.observed.v1" }
