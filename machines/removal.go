package machines

import (
	"slices"
	"time"

	"github.com/pawl/pawl/events"
)

// stillThere tells that a node's host can take a step, and is still that node of this cluster.
func (s *State) stillThere(n *node) bool {
	h := n.facts()
	ours := h.CA != "" && h.CA == s.clusterCA() || h.CA == "" && h.Unfinished.Stage == events.ResetBegun && !s.claimedByAnother(h)
	return lockable(n) && h.Name == n.settled.name && ours
}

// predecessor returns the node that must leave before n can take its name or address.
func (s *State) predecessor(n *node) *node {
	for _, old := range s.condemned() {
		if old != n && n.settled.name != "" && (old.settled.name == n.settled.name || old.settled.ip == n.settled.ip) {
			return old
		}
	}
	return nil
}

// leavesNow tells that a removal goes ahead of the joins, since it is repair or
// has begun. Any other waits until the cluster has its new nodes.
func (s *State) leavesNow(n *node) bool {
	if n.isPlane() {
		// One member at a time, and the dead ones first.
		for _, other := range s.condemned() {
			// One that has begun may be waiting for just this: a dead member counts against its quorum.
			started := other.step != nil || other.operation != "" && (other.left || !s.unavailable(n) || s.unavailable(other))
			if other != n && other.isPlane() && n.operation == "" && (started || s.unavailable(other) && !s.unavailable(n)) {
				return false
			}
		}
	}
	succeeded := slices.ContainsFunc(s.listed(), func(next *node) bool { return s.predecessor(next) == n })
	ailing := n.isPlane() && len(components(n)) > 0 // no control plane could join beside it
	return n.operation != "" || s.unavailable(n) || s.superseded(n.facts()) || ailing || succeeded || s.traceless(n)
}

// stillVotes tells that a control plane which is to be removed has yet to leave etcd.
func (s *State) stillVotes(n *node) bool {
	return n.isPlane() && n.member() && !n.left && s.stillThere(n) && (!s.cluster.facts.Etcd.OK || s.hasMember(n))
}

// sustain returns first aid for a control plane that is to be removed, since the
// cluster may have no quorum, or no API, without it.
func (s *State) sustain(n *node) task {
	if !s.stillVotes(n) {
		return task{}
	}
	if t := s.recovery(n); t.step == events.RollBack && !s.cluster.facts.API.OK && n.facts().Operation.Kind != events.Remove {
		return t
	}
	if what := s.stopped(n); what != "" {
		return do(events.Restart, n, "%s", what)
	}
	if lapsed(n) {
		return renewal(n)
	}
	return task{}
}

// removal returns the next step in taking a node out of the cluster.
func (s *State) removal(n *node) task {
	if s.traceless(n) && n.server.ID != "" {
		return do(events.DeleteServer, n, "delete server %s, which is in no cluster", n.server.ID)
	}
	if t := s.vacate(n, events.Remove); t.step != "" {
		return t
	}
	switch {
	case s.stillThere(n) && n.facts().Remains.Snapshots:
		return do(events.MoveSnapshots, n, "move etcd's snapshots to a control plane that stays").in(events.Remove)
	case s.spared(n):
		return do(events.SetMembers, n, "take it out of the load balancer").in(events.Remove)
	case s.ownsAddress(n) && (!n.left || s.cluster.after(s.shaken) && s.hasMember(n)):
		return do(events.LeaveEtcd, n, "hand over etcd's leadership, and remove its member").in(events.Remove)
	case n.pool != "" && n.server.ID != "":
		return do(events.DeleteServer, n, "delete server %s, and all that is on it", n.server.ID).in(events.Remove)
	case n.pool != "":
	case s.stillThere(n):
		return do(events.Reset, n, "delete the node's keys, configuration and data").in(events.Remove)
	case unlockable(n):
		return do(events.Remove, n, "delete its Node; the host is not cleaned, since no step can run on it").in(events.Remove)
	case !n.answers():
		return do(events.Remove, n, "delete its Node; the host is cleaned only if it answers").in(events.Remove)
	}
	return do(events.Remove, n, "delete its Node").in(events.Remove)
}

// ownsAddress tells that an etcd member at the node's address would be its own,
// and not that of a listed control plane which has taken the address over.
func (s *State) ownsAddress(n *node) bool {
	return n.isPlane() && !slices.ContainsFunc(s.voters(), func(p *node) bool { return p.consent == "" && p.settled.ip == n.settled.ip })
}

// outOfEtcd requires a survivor's word that etcd no longer lists the node.
func (s *State) outOfEtcd(n *node, now time.Time) []blocker {
	if !s.ownsAddress(n) {
		return nil
	}
	if shut := s.etcdQuorum(now); shut != nil || !s.hasMember(n) {
		return shut
	}
	return []blocker{block(passing, nil, "quorum", "etcd still lists the member of %s", n.name()).fix("wait for it to be removed")}
}

// succession declares a new node in the place of a listed one that was removed.
func (d *decision) succession(old *node) {
	next := events.Declaration{ID: d.newID(old.place), Role: old.role, Host: old.host, Pool: old.pool, Zone: old.zone, Replaces: old.id}
	d.say(d.latest(), nil, events.NodesDeclared{Nodes: []events.Declaration{next}})
}
