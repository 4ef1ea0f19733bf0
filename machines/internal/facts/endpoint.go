package facts

import (
	"slices"
	"time"

	"github.com/pawl/pawl/events"
)

// Via returns a control plane, other than except, through which this run can use the API, or nil.
func (s *State) Via(except *Node) *Node {
	usable := Filter(s.Voters(), func(n *Node) bool {
		return n != except && n.ServesAPI() && !n.disturbed() && (n.Locked || !n.Unlockable())
	})
	return First(usable, func(n *Node) bool { return !n.InTurn() && n.Consent == "" }, func(*Node) bool { return true })
}

// NoAPI says why no control plane is a way to the API.
func (s *State) NoAPI(now time.Time) Blockers {
	shut := Each(s.Voters(), func(n *Node) Blockers {
		if n.ServesAPI() && n.Unlockable() && !n.Locked {
			return n.CannotLock()
		}
		return s.NotServing(n, now)
	})
	if s.Unwaived(shut) == nil {
		shut = append(shut, NoPlane(Unhealthy)...)
	}
	return shut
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
		return Block(Unhealthy, n, "endpoint", "no API server is ready, at %s or on any control plane: %s", address, Saw(check)).
			Fix("on a control plane, see journalctl -u kubelet and /var/log/pods")
	}
	down := Block(Unhealthy, n, "endpoint", "the API is healthy on the host %s but not through the endpoint %s: %s", host.Name(), address, Saw(check)).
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
		return Block(Unhealthy, n, "endpoint", "the API is healthy on the host, and %s reaches it through the endpoint %s, but the host itself does not: %s", witness.Name(), address, Saw(check)).
			Fix("the load balancer drops a backend's connections to itself (hairpin): turn off client IP preservation, or give it source NAT")
	}
	return down
}
