package facts

import (
	"cmp"
	"slices"
	"time"

	"github.com/pawl/pawl/events"
)

// NoQuorum is nil if etcd has answered, with a quorum, since it was last disturbed.
func (s *State) NoQuorum(now time.Time) Blockers {
	switch {
	case !s.Cluster.Current(now):
		return Awaiting(nil)
	case !s.Cluster.Last.Etcd.OK:
		return Block(Unhealthy, nil, "etcd-quorum", "%s", s.Cluster.Last.Etcd.Why()).
			Fix("start the control planes that are down; if most are lost for good, see pawl restore --help")
	}
	return nil
}

func (s *State) Alarms() Blockers {
	return Each(s.Cluster.Last.Alarms, func(alarm string) Blockers {
		if events.IsNoSpace(alarm) {
			return Block(Unhealthy, nil, "etcd-alarm", "%s", alarm).Fix("pawl apply --only repair makes room")
		}
		return Block(Unhealthy, nil, "etcd-alarm", "%s", alarm).Fix("remove its cause, then run etcdctl alarm disarm")
	})
}

// strangeMembers lists where etcd's voters are not the joined control planes.
func (s *State) strangeMembers() Blockers {
	const check = "etcd-members"
	voters := s.Voters()
	extra := Each(s.Cluster.Last.Members, func(m events.Member) Blockers {
		joined := slices.ContainsFunc(voters, func(n *Node) bool { return n.Known.IP == m.IP })
		switch namesake := First(s.Planes(), func(n *Node) bool { return n.Fresh() && n.Name() == m.Name && n.Known.IP != m.IP && !n.Member() }); {
		case namesake != nil && namesake.Known.IP == "" && !namesake.Answers():
			return Block(Unhealthy, namesake, check, "etcd has its member, and its host has not answered").
				Fix("bring it back; or, if it is lost for good: --replace %s", m.Name)
		case namesake != nil && !joined:
			return Block(Unhealthy, namesake, check, "etcd has a member of its name at another address, %s", m.IP).Fix("if that host is lost for good: --replace %s", m.Name)
		case !joined:
			return Block(Unhealthy, nil, check, "etcd's member %s at %s is not a joined control plane of the manifest", m.ID, m.IP).
				Fix("list its host under controlPlane, or remove it with --prune %s", cmp.Or(m.Name, m.IP))
		case m.Learner:
			return Block(Unhealthy, nil, check, "etcd's member at %s is still a learner", m.IP).Fix("promote or remove member %s with etcdctl", m.ID)
		}
		return nil
	})
	missing := Filter(voters, func(n *Node) bool { return n.Consent == "" && s.Expelled(n) })
	return append(extra, Each(missing, func(n *Node) Blockers {
		return Block(Unhealthy, nil, check, "etcd has no member at %s, the address of %s", n.Known.IP, n.Name()).Fix("join it afresh with --replace %s", n.Name())
	})...)
}

// HasMember reports whether etcd listed a member at the node's address, and HasMemberNamed one of its name.
func (s *State) HasMember(n *Node) bool      { return s.Cluster.Last.HasMember(n.Known.IP) }
func (s *State) HasMemberNamed(n *Node) bool { return s.Cluster.Last.HasMember(n.Name()) }

// Expelled reports whether etcd has no member for a control plane that once joined. Only a new join can mend that.
func (s *State) Expelled(n *Node) bool {
	return n.IsPlane() && n.Member() && n.Known.IP != "" && s.Cluster.Last.Etcd.OK && !s.HasMember(n)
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
	m, listed := s.Cluster.Last.Member(n.Known.IP)
	return n.Last().Unfinished.Stage == events.JoinBegun && n.ServesEtcd() && listed && !m.Learner
}

// Via returns a control plane, other than except, through which this run can use the API, or nil.
func (s *State) Via(except *Node) *Node {
	usable := Filter(s.Voters(), func(n *Node) bool {
		return n != except && n.ServesAPI() && !n.disturbed() && (n.Locked || !n.Unlockable())
	})
	inService := func(n *Node) bool { return !s.Spares(n) }
	return First(usable, func(n *Node) bool { return !n.InTurn() && n.Consent == "" && inService(n) }, inService, func(*Node) bool { return true })
}

// NoAPI says why no control plane is a way to the API.
func (s *State) NoAPI(now time.Time) Blockers {
	shut := Each(s.Voters(), func(n *Node) Blockers {
		if n.ServesAPI() && n.Unlockable() && !n.Locked {
			return n.CannotLock()
		}
		return s.NotServing(n, now)
	})
	return append(shut, NoPlane(Unhealthy).If(s.Unwaived(shut) == nil)...)
}

// NoPlane is the blocker of a cluster that has workers, and no control plane.
func NoPlane(kind Kind) Blockers {
	return Block(kind, nil, "control-plane", "no listed control plane serves the cluster that the other hosts are in").
		Fix("list its control planes, or bring it back with pawl restore; or, if it is gone for good, clear the hosts with pawl reset")
}

// NotServing is nil if a control plane's programs work, as seen since the last change to any.
func (s *State) NotServing(n *Node, now time.Time) Blockers {
	if missing := s.NoView(n, now); missing != nil {
		return missing
	}
	return n.FailingPrograms()
}

// IsEndpoint reports whether the endpoint is the node's own address.
func (s *State) IsEndpoint(n *Node) bool {
	host := s.Manifest.Endpoint.Host
	return host != "" && slices.Contains([]string{s.Address(n), n.Known.IP, n.Known.Name}, host)
}

// Downtime reports whether the endpoint stops answering during a step: because it
// is the node's own address, or because etcd has no member to spare.
func (s *State) Downtime(st *Step) bool {
	if !st.Effects.Has(events.Restarts) || !st.Effects.Has(events.StopsAPI) {
		return st.Effects.Has(events.SetsAside) && s.Restoring()
	}
	voters := len(s.Voters())
	return voters == 1 || voters == 2 && st.Effects.Has(events.StopsMember) || s.IsEndpoint(st.Node)
}

// NoEndpoint is nil if /readyz passes through the endpoint, as n sees it now. Otherwise it tells the causes apart.
func (s *State) NoEndpoint(n *Node, now time.Time) Blockers {
	if missing := s.NoView(n, now); missing != nil || n.Last().Endpoint.OK {
		return missing
	}
	check, address := n.Last().Endpoint, s.Manifest.Endpoint.Address()
	host := First(slices.Concat([]*Node{n}, s.Entrances()), (*Node).ServesAPI)
	if host == nil {
		return Block(Unhealthy, n, "endpoint", "no API server is ready, at %s or on any control plane: %s", address, check.Why()).
			Fix("on a control plane, see journalctl -u kubelet and /var/log/pods")
	}
	down := Block(Unhealthy, n, "endpoint", "the API is healthy on the host %s but not through the endpoint %s: %s", host.Name(), address, check.Why()).
		Fix("make %s forward TCP to port 6443 of the control planes, and check DNS and firewalls on the way", address)
	// Only silence can be a hairpin fault, and a backend that hangs is silent too.
	ailing := First(s.Voters(), func(p *Node) bool { return p.Answers() && !p.ServesAPI() })
	// It takes a second host's view to tell a hairpin fault from a broken balancer.
	witness := First(s.Listed(), func(other *Node) bool { return other != n && other.Answers() && other.Step == nil })
	switch {
	case check.Fix != "":
		return down.Fix("%s", check.Fix)
	case ailing != nil && !s.IsEndpoint(host):
		return down.Fix("%s may lead to %s, whose API server is not ready: repair that; otherwise make it forward TCP to port 6443 of the control planes", address, ailing.Name())
	case host != n || witness == nil:
	case !witness.Seen.currentAfter(s.Cluster.staleAfter, now):
		return append(Awaiting(witness), down...)
	case witness.Last().Endpoint.OK && !witness.Seen.After(n.Seen.AsOf.Sequence):
		return Block(Unhealthy, n, "endpoint", "the API is healthy on the host, and %s reaches it through the endpoint %s, but the host itself does not: %s", witness.Name(), address, check.Why()).
			Fix("the load balancer drops a backend's connections to itself (hairpin): turn off client IP preservation, or give it source NAT")
	}
	return down
}
