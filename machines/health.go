package machines

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// health lists what is wrong with a node that is meant to be in the cluster.
func (s *State) health(n *node) []blocker {
	h := n.facts()
	switch {
	case h.Fault != nil:
		return []blocker{s.unreachable(n)}
	case !s.belongs(h):
		return []blocker{block(unhealthy, n, "membership", "the host no longer holds this cluster's CA and kubelet credentials").
			fix("look at /etc/kubernetes on the host, or join it afresh with --replace %s", n.name())}
	}
	ills := components(n)
	switch {
	case !h.Lookup.OK:
		ills = append(ills, lookupFailed(n))
	case h.Node == nil:
		ills = append(ills, block(unhealthy, n, "node", "the API has no Node of this name").
			fix("restart its kubelet, which registers it again: systemctl restart kubelet"))
	case h.Operation.Kind == events.UpgradeKubelet && h.Operation.Progress == events.Changed && h.Node.Version.String() != h.Operation.Aim:
		ills = append(ills, block(unhealthy, n, "version", "its kubelet still reports %s", h.Node.Version).
			fix("check that its unit runs /usr/local/bin/kubelet: systemctl cat kubelet"))
	case h.Node.StaticPods != "":
		ills = append(ills, block(unhealthy, n, "static-pods", "%s", h.Node.StaticPods).fix("on the host, see journalctl -u kubelet and /var/log/pods"))
	case h.Node.LacksNetwork && s.cni() == desired.External:
	case !h.Node.Ready.OK:
		ills = append(ills, block(unhealthy, n, "ready", "the Node is not Ready: %s", saw(h.Node.Ready)).
			fix("see kubectl describe node %s", n.name()))
	case !h.Node.Flannel.OK:
		ills = append(ills, block(unhealthy, n, "network", "the pod network is not ready: %s", saw(h.Node.Flannel)).
			fix("%s", cmp.Or(h.Node.Flannel.Fix, "see kubectl -n kube-system describe pods -l app=pawl-flannel")))
	}
	return ills
}

// components lists the programs on a node's host that are not working.
func components(n *node) []blocker {
	h := n.facts()
	var ills []blocker
	require := func(c events.Check, name, fix string) {
		if !c.OK {
			ills = append(ills, block(unhealthy, n, name, "%s", saw(c)).fix("%s", cmp.Or(c.Fix, "on the host, "+fix)))
		}
	}
	require(h.Runtime, "runtime", "see journalctl -u containerd")
	require(h.Kubelet, "kubelet", "see journalctl -u kubelet")
	if !n.isPlane() {
		return ills
	}
	var plane events.PlaneFacts
	if h.Plane != nil {
		plane = *h.Plane
	}
	require(plane.Etcd, "etcd", "see /var/log/pods/kube-system_etcd-*")
	require(plane.API, "api-server", "see /var/log/pods/kube-system_kube-apiserver-*")
	require(plane.ControllerManager, "controller-manager", "see /var/log/pods/kube-system_kube-controller-manager-*")
	require(plane.Scheduler, "scheduler", "see /var/log/pods/kube-system_kube-scheduler-*")
	if c, expired := ending(n, true, 0); expired {
		for i := range ills {
			ills[i].Fix = fate(n, c) + ": pawl apply renews it, and so does pawl certs renew"
		}
	}
	return ills
}

func (s *State) unreachable(n *node) blocker {
	fault, news := n.facts().Fault, s.serverNews(n)
	b := block(passing, n, "ssh", "%s", strings.TrimPrefix(news+": "+fault.Message, ": ")).fix("%s", fault.Fix)
	switch {
	case n.member():
		b.kind = unhealthy
	case !n.isPlane() && s.run.options.Origin != nil: // no worker stops a restore before the control planes are back
	case n.pool == "" && !retriable(fault): // a new server refuses logins until it has its keys
		b.kind = unfit
	}
	if n.member() || n.pool != "" && news != "" {
		b.Fix = strings.TrimSuffix(b.Fix, ".") + "; or, if the host is lost for good: --replace " + n.name()
	}
	return b
}

func lookupFailed(n *node) blocker {
	return block(unhealthy, n, "api", "its Node could not be looked up: %s", saw(n.facts().Lookup)).
		fix("bring a control plane's API server back")
}

// sight returns what keeps a node's view of etcd and the API from counting.
func (s *State) sight(n *node, now time.Time) []blocker {
	switch {
	case n.shaking():
		return []blocker{block(passing, n, "step", "%s is running on it", n.step.Step).fix("wait for it to end")}
	case !n.seen.good(max(n.voided, s.shaken), now):
		return []blocker{awaiting(n)}
	case n.facts().Fault != nil:
		return []blocker{s.unreachable(n)}
	}
	return nil
}

// endpoint requires that /readyz passes through the endpoint, seen from n.
func (s *State) endpoint(n *node, now time.Time) []blocker {
	if blind := s.sight(n, now); blind != nil || n.facts().Endpoint.OK {
		return blind
	}
	h, address := n.facts(), s.manifest.Endpoint.Address()
	serving := those(slices.Concat(s.planes(), s.voters()), serves)
	if len(serving) == 0 {
		return []blocker{block(unhealthy, n, "endpoint", "no API server is ready, at %s or on any control plane: %s", address, saw(h.Endpoint)).
			fix("on a control plane, see journalctl -u kubelet and /var/log/pods")}
	}
	host := serving[0]
	if serves(n) {
		host = n
	}
	// Only silence can be a hairpin fault, and a backend that hangs is silent too.
	ailing := those(s.voters(), func(p *node) bool { return p.answers() && !serves(p) })
	switch {
	case h.Endpoint.Fix != "":
		return []blocker{s.endpointDown(n, host).fix("%s", h.Endpoint.Fix)}
	case ailing != nil && !s.isEndpoint(host):
		return []blocker{s.endpointDown(n, host).
			fix("%s may lead to %s, whose API server is not ready: repair that; otherwise make it forward TCP to port 6443 of the control planes", address, ailing[0].name())}
	case serves(n):
		if witness, wait := s.witness(n, now); witness != nil {
			return []blocker{block(unhealthy, n, "endpoint",
				"the API is healthy on the host, and %s reaches it through the endpoint %s, but the host itself does not: %s",
				witness.name(), address, saw(h.Endpoint)).
				fix("the load balancer drops a backend's connections to itself (hairpin): turn off client IP preservation, or give it source NAT")}
		} else if wait != nil {
			return append(wait, s.endpointDown(n, host))
		}
	}
	return []blocker{s.endpointDown(n, host)}
}

func (s *State) endpointDown(n, host *node) blocker {
	address := s.manifest.Endpoint.Address()
	return block(unhealthy, n, "endpoint", "the API is healthy on the host %s but not through the endpoint %s: %s",
		host.name(), address, saw(n.facts().Endpoint)).
		fix("make %s forward TCP to port 6443 of the control planes, and check DNS and firewalls on the way", address)
}

// witness returns another host that reaches the endpoint, or what it takes to
// ask one. Only a second view tells a hairpin fault from a broken balancer.
func (s *State) witness(n *node, now time.Time) (*node, []blocker) {
	for _, other := range s.listed() {
		if other == n || !other.answers() || other.step != nil {
			continue
		}
		switch {
		case !other.seen.good(s.shaken, now):
			return nil, []blocker{awaiting(other)}
		case other.facts().Endpoint.OK && other.seen.asOf.sequence <= n.seen.asOf.sequence:
			return other, nil
		}
		break
	}
	return nil, nil
}

// serves tells that the node's API server was ready when last seen.
func serves(n *node) bool {
	h := n.facts()
	return h.Plane != nil && h.Plane.API.OK
}

// etcdQuorum requires that etcd answered, with a quorum, since it was last shaken.
func (s *State) etcdQuorum(now time.Time) []blocker {
	switch {
	case !s.cluster.good(s.shaken, now):
		return []blocker{awaiting(nil)}
	case !s.cluster.facts.Etcd.OK:
		return []blocker{block(unhealthy, nil, "etcd-quorum", "%s", saw(s.cluster.facts.Etcd)).
			fix("start the control planes that are down; if most are lost for good, see pawl restore --help")}
	}
	return nil
}

// etcdWhole also requires no alarm, and that etcd's voters are the joined control planes.
func (s *State) etcdWhole(now time.Time) []blocker {
	if ills := s.etcdQuorum(now); ills != nil {
		return ills
	}
	ills := s.etcdAlarms()
	planes := s.voters()
	for _, m := range s.cluster.facts.Members {
		silent := those(s.planes(), func(n *node) bool { return n.settled.ip == "" && n.fresh() && !n.answers() && n.name() == m.Name })
		switch {
		case len(silent) > 0:
			ills = append(ills, block(unhealthy, silent[0], "etcd-members", "etcd has its member, and its host has not answered").
				fix("bring it back; or, if it is lost for good: --replace %s", m.Name))
		case !slices.ContainsFunc(planes, func(n *node) bool { return n.settled.ip == m.IP }):
			ills = append(ills, block(unhealthy, nil, "etcd-members", "etcd's member %s at %s is not a joined control plane of the manifest", m.ID, m.IP).
				fix("list its host under controlPlane, or remove it with --prune %s", m.Name))
		case m.Learner:
			ills = append(ills, block(unhealthy, nil, "etcd-members", "etcd's member at %s is still a learner", m.IP).
				fix("promote or remove member %s with etcdctl", m.ID))
		}
	}
	for _, n := range planes {
		if n.settled.ip != "" && n.consent == "" && !s.hasMember(n) {
			ills = append(ills, block(unhealthy, nil, "etcd-members", "etcd has no member at %s, the address of %s", n.settled.ip, n.name()).
				fix("join it afresh with --replace %s", n.name()))
		}
	}
	return ills
}

func (s *State) etcdAlarms() []blocker {
	var ills []blocker
	for _, alarm := range s.cluster.facts.Alarms {
		b := block(unhealthy, nil, "etcd-alarm", "%s", alarm).fix("remove its cause, then run etcdctl alarm disarm")
		if noSpace(alarm) {
			b.Fix = "pawl apply --only repair makes room"
		}
		ills = append(ills, b)
	}
	return ills
}

// hasMember tells that etcd listed a member at the node's address when last seen.
func (s *State) hasMember(n *node) bool {
	return slices.ContainsFunc(s.cluster.facts.Members, func(m events.Member) bool { return m.IP == n.settled.ip })
}

// hasMemberNamed is [State.hasMember] for a node whose address is not known.
func (s *State) hasMemberNamed(n *node) bool {
	return slices.ContainsFunc(s.cluster.facts.Members, func(m events.Member) bool { return m.Name == n.name() })
}
