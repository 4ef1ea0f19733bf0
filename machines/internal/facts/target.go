package facts

import "github.com/pawl/pawl/events"

// Target describes a node to a probe, which settles what the manifest leaves out.
func (s *State) Target(n *Node) events.Target {
	t := events.Target{ID: n.ID, Role: n.Role, Host: s.Manifest.Grouped(n.Host), Keys: n.Keys, NewKey: s.acceptsNewKey(n)}
	t.Host.SSH = s.Manifest.Login(n.Host)
	named := n.Among(s.Run.Options.Replace) || n.Among(s.Run.Options.Lost)
	switch {
	case n.Pool != "":
		t.Host.Address, t.Host.PrivateAddress, t.Server = s.Address(n), n.Server.PrivateAddress, n.Server.ID
	case named && !n.Seen.After(s.Run.Started.Sequence), n.Consent == events.ByReplace && !n.Answers():
		t.Keys = nil // a rebuilt host has a new one
	}
	if n.Consent != "" {
		t.Host.Name = n.Known.Name
	}
	return t
}

// Contact is a target with only what it takes to log in.
func (s *State) Contact(n *Node) events.Target {
	t := s.Target(n)
	t.Host.Labels, t.Host.Annotations, t.Host.Taints, t.Host.Kubelet, t.Host.Sysctl = nil, nil, nil, nil, nil
	return t
}

// Contacts returns that of each node that has an address.
func (s *State) Contacts(nodes []*Node) (targets []events.Target) {
	for _, n := range Filter(nodes, s.Addressable) {
		targets = append(targets, s.Contact(n))
	}
	return targets
}

// Inquiry returns a request to a probe that names no target yet.
func (s *State) Inquiry() events.ProbeRequested {
	return events.ProbeRequested{
		Planes: s.Contacts(s.Entrances()), Endpoint: s.Manifest.Endpoint.Address(), CA: s.CA, Peer: s.Peer(), Epoch: s.Epoch, GroupBy: s.Manifest.Rollout.GroupBy,
	}
}

// Founder is the control plane on which init runs, or has begun. It is nil while the only one is being replaced.
func (s *State) Founder() *Node {
	// An init anywhere but at the endpoint's own address could never be finished.
	return First(s.Planes(), s.IsEndpoint, func(n *Node) bool { return n.Last().UnusedInit() }, (*Node).IsPlane)
}

// Peer returns a control plane's private address that the other nodes are to use, or nothing.
//
// A host that would take a public address for its node takes a private one instead, if
// all the hosts share that network. No one host can tell, so a probe is given a peer.
func (s *State) Peer() string {
	if n := First(s.Planes(), func(n *Node) bool { return n.Known.IP != "" && !n.Last().FollowsPeer }); n != nil {
		if events.IsPublic(n.Known.IP) {
			return ""
		}
		return n.Known.IP
	}
	founder := s.Founder()
	if founder == nil || !founder.Last().FollowsPeer || len(s.Listed()) < 2 {
		return ""
	}
	var hosts []*events.HostObserved
	for _, n := range s.Listed() {
		hosts = append(hosts, &events.HostObserved{IP: n.Known.IP, FollowsPeer: n.Last().FollowsPeer, System: n.Last().System})
	}
	return founder.Last().System.SharedAddress(hosts)
}
