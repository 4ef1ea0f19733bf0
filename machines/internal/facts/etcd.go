package facts

import (
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/events"
)

// NoQuorum is nil if etcd has answered, with a quorum, since it was last disturbed.
func (s *State) NoQuorum(now time.Time) Blockers {
	switch {
	case !s.Cluster.Current(now):
		return Awaiting(nil)
	case !s.Cluster.Last.Etcd.OK:
		return Block(Unhealthy, nil, "etcd-quorum", "%s", Saw(s.Cluster.Last.Etcd)).
			Fix("start the control planes that are down; if most are lost for good, see pawl restore --help")
	}
	return nil
}

// Alarms lists etcd's.
func (s *State) Alarms() Blockers {
	return Each(s.Cluster.Last.Alarms, func(alarm string) Blockers {
		if IsNoSpace(alarm) {
			return Block(Unhealthy, nil, "etcd-alarm", "%s", alarm).Fix("pawl apply --only repair makes room")
		}
		return Block(Unhealthy, nil, "etcd-alarm", "%s", alarm).Fix("remove its cause, then run etcdctl alarm disarm")
	})
}

// IsNoSpace reports whether an alarm is the one of an etcd that is full.
func IsNoSpace(alarm string) bool { return strings.HasPrefix(alarm, events.NoSpace) }

// strangeMembers lists where etcd's voters are not the joined control planes.
func (s *State) strangeMembers() Blockers {
	const check = "etcd-members"
	voters := s.Voters()
	extra := Each(s.Cluster.Last.Members, func(m events.Member) Blockers {
		silent := First(s.Planes(), func(n *Node) bool { return n.Known.IP == "" && n.Fresh() && !n.Answers() && n.Name() == m.Name })
		switch {
		case silent != nil:
			return Block(Unhealthy, silent, check, "etcd has its member, and its host has not answered").
				Fix("bring it back; or, if it is lost for good: --replace %s", m.Name)
		case !slices.ContainsFunc(voters, func(n *Node) bool { return n.Known.IP == m.IP }):
			return Block(Unhealthy, nil, check, "etcd's member %s at %s is not a joined control plane of the manifest", m.ID, m.IP).
				Fix("list its host under controlPlane, or remove it with --prune %s", m.Name)
		case m.Learner:
			return Block(Unhealthy, nil, check, "etcd's member at %s is still a learner", m.IP).Fix("promote or remove member %s with etcdctl", m.ID)
		}
		return nil
	})
	missing := Filter(voters, func(n *Node) bool { return n.Known.IP != "" && n.Consent == "" && !s.HasMember(n) })
	return append(extra, Each(missing, func(n *Node) Blockers {
		return Block(Unhealthy, nil, check, "etcd has no member at %s, the address of %s", n.Known.IP, n.Name()).Fix("join it afresh with --replace %s", n.Name())
	})...)
}

// HasMember reports whether etcd listed a member at the node's address.
func (s *State) HasMember(n *Node) bool {
	return slices.ContainsFunc(s.Cluster.Last.Members, func(m events.Member) bool { return m.IP == n.Known.IP })
}

// HasMemberNamed is [State.HasMember] for a node whose address is not known.
func (s *State) HasMemberNamed(n *Node) bool {
	return slices.ContainsFunc(s.Cluster.Last.Members, func(m events.Member) bool { return m.Name == n.Name() })
}

// OwnsMember reports whether an etcd member at the node's address would be its own,
// and not that of a listed control plane which has taken the address over.
func (s *State) OwnsMember(n *Node) bool {
	return n.IsPlane() && !slices.ContainsFunc(s.Voters(), func(p *Node) bool { return p != n && p.Consent == "" && p.Known.IP == n.Known.IP })
}

// StillVotes reports whether a control plane that is to be removed has yet to leave etcd.
func (s *State) StillVotes(n *Node) bool {
	return n.IsPlane() && n.Member() && n.Turn.Stage < OutOfEtcd && s.StillThere(n) && (!s.Cluster.Last.Etcd.OK || s.HasMember(n))
}

// VotesHalfJoined reports whether a control plane's join did not complete, and yet its member serves and votes.
func (s *State) VotesHalfJoined(n *Node) bool {
	return n.Last().Unfinished.Stage == events.JoinBegun && n.ServesEtcd() &&
		slices.ContainsFunc(s.Cluster.Last.Members, func(m events.Member) bool { return m.IP == n.Known.IP && !m.Learner })
}
