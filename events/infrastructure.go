package events

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pawl/pawl/events/desired"
)

// PoolPrefix marks a pool among the names in [Options.Replace].
const PoolPrefix = "pool/"

// A PoolSpec is what a pool's servers are to be made of.
type PoolSpec struct {
	Name  string `json:"name"`
	Type  string `json:"type"`
	Image string `json:"image"`
}

// Infrastructure is how all that pawl makes for a cluster, but its servers, differs from what is wanted.
type Infrastructure struct {
	// Changes are in order. For a cluster that is being destroyed, they are deletions.
	Changes []CloudChange `json:"changes,omitempty"`
	// Notes say where the cloud cannot do what the manifest asks.
	Notes []string `json:"notes,omitempty"`
}

// A CloudChange is one thing to create, mend or delete.
type CloudChange struct {
	What string `json:"what"`
	// Of is set if the change makes, or deletes, what the nodes are tied to for good.
	Of Anchor `json:"of,omitempty"`
}

// An Anchor is something that a cluster's nodes cannot move away from.
type Anchor string

// The anchors.
const (
	NetworkAnchor  Anchor = "network"
	EndpointAnchor Anchor = "endpoint"
)

// Touches reports whether some change is of an anchor.
func (i Infrastructure) Touches(anchor Anchor) bool {
	return slices.ContainsFunc(i.Changes, func(c CloudChange) bool { return c.Of == anchor })
}

// Summary lists the first of the changes.
func (i Infrastructure) Summary() string {
	return firstOf(i.Changes, func(c CloudChange) string { return c.What })
}

func firstOf[T any](all []T, name func(T) string) string {
	const most = 20
	var names []string
	for _, one := range all[:min(len(all), most)] {
		names = append(names, name(one))
	}
	if len(all) > most {
		names = append(names, fmt.Sprintf("and %d more", len(all)-most))
	}
	return strings.Join(names, ", ")
}

// A LeftoverKind is one of the things that a cluster's controllers rent from its cloud.
type LeftoverKind string

// The kinds of [Leftover].
const (
	LoadBalancers LeftoverKind = "load-balancer"
	Volumes       LeftoverKind = "volume"
)

// MaxLeftovers is how many a probe reports.
const MaxLeftovers = 1000

// A Leftover is a load balancer or a volume that would outlive its cluster, and go on costing money.
type Leftover struct {
	Kind LeftoverKind `json:"kind"`
	// Name is that of its Service, with the namespace, or of its PersistentVolume. The cloud reports its own.
	Name string `json:"name"`
	// ID is the cloud's, if the API has it, and UID the Service's.
	ID  string `json:"id,omitempty"`
	UID string `json:"uid,omitempty"`
	// Retained is set for a volume that its PersistentVolume says to keep, or that was attached by hand.
	Retained bool `json:"retained,omitempty"`
	// KeepsAddress is set for a load balancer whose Service says to keep its floating IP.
	KeepsAddress bool `json:"keepsAddress,omitempty"`
}

// LeftoverTag is the mark on a cluster's leftovers. With no id, its endpoint tells it from another of its name.
func LeftoverTag(m *desired.Cluster) string {
	if m.Cloud.ID != "" {
		return Digest(m.Name, m.Cloud.ID)
	}
	return Digest(m.Name, m.Endpoint.Host, m.Cloud.NamedBalancer())
}

// Flag is the one that consents to the deletion of the kind.
func (k LeftoverKind) Flag() string { return "--remove-" + string(k) + "s" }

func (l Leftover) String() string { return strings.ReplaceAll(string(l.Kind), "-", " ") + " " + l.Name }

// NameLeftovers lists the first of them.
func NameLeftovers(all []Leftover) string { return firstOf(all, Leftover.String) }

// Removes reports whether the operator has consented to the deletion of a leftover.
func (o *Options) Removes(l Leftover) bool { return !l.Retained && slices.Contains(o.Remove, l.Kind) }

// NamesPool reports whether a list of consents has a pool.
func NamesPool(names []string, pool string) bool { return slices.Contains(names, PoolPrefix+pool) }
