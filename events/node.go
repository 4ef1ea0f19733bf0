package events

import (
	"cmp"

	"github.com/pawl/pawl/events/desired"
)

// NodeState is what has been shown about a node.
type NodeState string

// The states of the node machine. docs/architecture.md draws the transitions.
const (
	Pending     NodeState = "pending"     // it is wanted
	Provisioned NodeState = "provisioned" // SSH and sudo work
	Initialized NodeState = "initialized" // runtime, kubelet, kubeadm and images are in place
	Partial     NodeState = "partial"     // an init or join began and did not complete
	Joined      NodeState = "joined"      // an init or join completed
	Healthy     NodeState = "healthy"     // a probe passed since the last change
	Upgraded    NodeState = "upgraded"    // it was changed and is not yet verified
	Unhealthy   NodeState = "unhealthy"   // a probe failed
	Removed     NodeState = "removed"     // it left the cluster
)

// Role is what a node is for.
type Role string

// The roles of a node.
const (
	ControlPlane Role = "control-plane"
	Worker       Role = "worker"
)

// NodesDeclared records hosts that are new to the manifest, or changed in it.
type NodesDeclared struct {
	Nodes []Declaration `json:"nodes"`
}

// Declaration ties a host of the manifest to its permanent id.
type Declaration struct {
	ID   string       `json:"id"`
	Role Role         `json:"role"`
	Host desired.Host `json:"host"`
	// Pool is set for a node whose server a cloud creates or runs, and Zone is where.
	Pool string `json:"pool,omitempty"`
	Zone string `json:"zone,omitempty"`
	// Replaces is the id of its predecessor, if it has one.
	Replaces string `json:"replaces,omitempty"`
	// Unlisted marks a node that is known from the cluster alone, to be removed.
	Unlisted bool `json:"unlisted,omitempty"`
}

// A Place is where a host takes SSH, or what a cloud calls it. It ties the hosts
// of one manifest to those of the next, and a node's id follows from it.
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

// DeclarationsOf lists the hosts of a manifest, with no ids yet.
func DeclarationsOf(m *desired.Cluster) (all []Declaration) {
	for _, h := range m.ControlPlane {
		all = append(all, Declaration{Role: ControlPlane, Host: h})
	}
	for _, h := range m.Workers {
		all = append(all, Declaration{Role: Worker, Host: h})
	}
	for _, pool := range m.Pools {
		for i, h := range m.PoolHosts(pool) {
			d := Declaration{Role: Worker, Host: h, Pool: pool.Name}
			if pool.ControlPlane {
				d.Role = ControlPlane
			}
			if len(pool.Zones) > 0 {
				d.Zone = pool.Zones[i%len(pool.Zones)]
			}
			all = append(all, d)
		}
	}
	return all
}

// NodeCondemned spends a consent on one node, which this run is to remove.
type NodeCondemned struct {
	Consent Consent `json:"consent"`
	// Name and IP are those of its Node and its etcd member.
	Name string `json:"name"`
	IP   string `json:"ip"`
}

// NodeSpared withdraws the remediation policy's consent, because the node has recovered.
type NodeSpared struct{}

// Consent is the grounds on which a node may be destroyed.
type Consent string

// The kinds of consent.
const (
	ByPrune   Consent = "prune"
	ByReplace Consent = "replace"
	ByPolicy  Consent = "remediation"
)

// NodesDropped records, by id, hosts that the manifest no longer lists.
type NodesDropped struct {
	Nodes []string `json:"nodes"`
}

// NodeMoved records a transition of the node machine.
type NodeMoved struct {
	// Event names the row of the machine's table.
	Event  string    `json:"event,omitempty"`
	From   NodeState `json:"from"`
	To     NodeState `json:"to"`
	Reason string    `json:"reason"`
}

// Target is all that a service needs to reach a node and work on it.
type Target struct {
	ID   string `json:"id"`
	Role Role   `json:"role"`
	// Host has the cluster's SSH settings merged in. In a step, its name and
	// private address are the settled ones, never empty.
	Host desired.Host `json:"host"`
	// Keys are the SSH host keys recorded so far, by "host:port" of each hop.
	Keys map[string]string `json:"keys,omitempty"`
	// NewKey reports whether the operator accepts another key than the cluster has on record.
	NewKey bool `json:"newKey,omitempty"`
	// Server is the cloud's id of a pooled host, whose address may have been another's.
	Server string `json:"server,omitempty"`
}

// Name is what people call the node.
func (t Target) Name() string {
	if t.Host.Name != "" {
		return t.Host.Name
	}
	return t.Host.Address
}

// Type implements [Data].
func (NodesDeclared) Type() Type { return "pawl.nodes.declared.v1" }

// Type implements [Data].
func (NodesDropped) Type() Type { return "pawl.nodes.dropped.v1" }

// Type implements [Data].
func (NodeCondemned) Type() Type { return "pawl.node.condemned.v1" }

// Type implements [Data].
func (NodeSpared) Type() Type { return "pawl.node.spared.v1" }

// Type implements [Data].
func (NodeMoved) Type() Type { return "pawl.node.moved.v1" }
