package facts

import (
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// SetUpDue reports whether the run is to make or mend something that the servers need around them.
func (s *State) SetUpDue() bool {
	return s.Cloud.Last.Infrastructure.Changes != nil && (s.Run.Asked == events.GoalRestore || s.ChangesCluster())
}

// hasServers reports whether the cloud shows a server of the cluster, in any state.
func (s *State) hasServers() bool {
	return slices.ContainsFunc(s.Cloud.Last.Servers, func(server events.Server) bool { return server.Pool != "" })
}

// AnchorLost is nil unless the cloud lacks the network or the endpoint of a cluster that has been built.
// A new one would be of no use to its nodes, and the credentials may be for another project.
func (s *State) AnchorLost() Blockers {
	const fix = "check that the credentials are for its project and region, and that it still has pawl's marks; "
	lacks, built := s.Cloud.Last.Infrastructure.Touches, s.hasServers() || s.CA != "" && !s.Restoring()
	switch {
	case !built || s.Resetting():
	case lacks(events.NetworkAnchor):
		return Block(Conflict, nil, "cloud", "the cloud shows no network that pawl made for this cluster, and nodes cannot move to a new one").
			Fix(fix + "if the cluster has another, name that in the provider's section").InCloud()
	case lacks(events.EndpointAnchor) && s.EndpointFromCloud:
		return Block(Conflict, nil, "cloud", "the cloud shows no load balancer that pawl made for this cluster, and a new one would have another address").
			Fix(fix + "if the cluster has another, name that in the provider's section; if it never had one, set cloud.create.loadBalancer: false").InCloud()
	}
	return nil
}

// LeftoverTag is the mark by which a reset knows them.
func (s *State) LeftoverTag() string { return events.LeftoverTag(new(s.ManifestAsLogged())) }

// Leftovers returns what the cluster's controllers have made in its cloud. Until they are marked, the API's word outranks an earlier reset's mark.
func (s *State) Leftovers() []events.Leftover {
	unmarked := s.Unmarked()
	return slices.Concat(unmarked, Filter(s.Cloud.Last.Leftovers, func(marked events.Leftover) bool {
		return !slices.ContainsFunc(unmarked, func(l events.Leftover) bool { return marked.ID == l.ID || l.UID != "" && marked.UID == l.UID })
	}))
}

// Unmarked returns those that only the API knows of. Its word goes with the control planes, so a reset marks them first.
func (s *State) Unmarked() []events.Leftover {
	if !s.Resetting() || s.Run.Done[events.MarkLeftovers] {
		return nil
	}
	return s.Cluster.Last.Leftovers
}

// CloudRemains reports whether a reset has found, or has deleted, anything of the cluster but servers.
func (s *State) CloudRemains() bool {
	return len(s.Cloud.Last.Infrastructure.Changes)+len(s.Cloud.Last.Leftovers) > 0 || s.Run.Done[events.TearDownCloud]
}

// PoolsToRoll returns those that the operator has named in --replace.
func (s *State) PoolsToRoll() []desired.Pool {
	return Filter(s.Manifest.Pools, func(p desired.Pool) bool { return events.NamesPool(s.Run.Options.Replace, p.Name) })
}

// SpareOf returns the host that stands in while a pool is rolled.
func (s *State) SpareOf(pool desired.Pool) desired.Host { return s.Manifest.PoolHost(pool, 0) }

// IsSpare reports whether a node is that of a pool that the run is to roll.
func (s *State) IsSpare(n *Node) bool {
	return slices.ContainsFunc(s.PoolsToRoll(), func(p desired.Pool) bool { return s.SpareOf(p).Name == n.Host.Name })
}

// Stale reports whether a node's server has another type or image than its pool.
func (n *Node) Stale() bool { return n.Server.Outdated != "" && !n.Absent && !n.Unlisted }

// ToRoll reports whether the run is to give a node a new server for that.
func (s *State) ToRoll(n *Node) bool {
	return n.Stale() && events.NamesPool(s.Run.Options.Replace, n.Pool) && !s.Spares(n)
}

// settledCloud is nil if the cloud has given a complete answer since the last step that it took.
func (e *Evidence) settledCloud() Blockers {
	if !e.s.Cloud.Current(e.now) {
		return AwaitingCloud()
	}
	return e.s.CloudFault()
}

// AnchorLost is [State.AnchorLost], once the cloud's answer is current.
func (e *Evidence) AnchorLost() Blockers {
	if missing := e.settledCloud(); missing != nil {
		return missing
	}
	return e.s.AnchorLost()
}

// Unanchored is nil unless the cloud has yet to be given the cluster's network or endpoint.
func (e *Evidence) Unanchored() Blockers {
	lacks := e.s.Cloud.Last.Infrastructure.Touches
	return Block(Temporary, nil, "cloud", "the network or the load balancer has yet to be made").Fix("run pawl apply").InCloud().
		If(lacks(events.NetworkAnchor) || lacks(events.EndpointAnchor))
}

// ServersLeft is nil if the cloud shows none of the cluster's own, and each that the log knows of has been deleted.
func (e *Evidence) ServersLeft() Blockers {
	if missing := e.settledCloud(); missing != nil {
		return missing
	}
	undeleted := slices.ContainsFunc(e.s.InScope(), func(n *Node) bool { return n.Pool != "" && n.Server.ID != "" })
	return Block(Temporary, nil, "server", "the cluster still has servers").Fix("wait for them to go").InCloud().If(undeleted || e.s.hasServers())
}
