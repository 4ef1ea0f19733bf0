package facts

import (
	"cmp"
	"fmt"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// DNS is no part of a node's health. If it were, one dead CoreDNS would have every node repaired or replaced.

// DNSUnchecked says what pawl cannot tell of a running cluster's DNS and pod network, and why.
func (s *State) DNSUnchecked() string {
	switch dns := s.Cluster.Last.DNS; {
	case dns == nil:
	case s.CNI() == desired.External:
		return "DNS and pod traffic were not checked, since the network plugin is not pawl's"
	case dns.Absent:
		return "DNS and pod traffic were not checked, since the cluster runs no CoreDNS"
	case dns.Policy != "":
		return "pod traffic was not checked, since NetworkPolicy " + dns.Policy + " may keep hosts from CoreDNS"
	}
	return ""
}

// NoDNS is nil if CoreDNS is ready, and has answered each working node of the run, as far as that can be checked.
func (s *State) NoDNS() Blockers {
	switch dns := s.Cluster.Last.DNS; {
	case dns == nil || dns.Absent || s.CNI() == desired.External || !s.Cluster.Last.Flannel:
		return nil
	case !dns.Ready.OK:
		return Block(Unhealthy, nil, events.CheckDNS, "CoreDNS is not ready: %s", dns.Ready.Why()).
			Fix("see kubectl -n kube-system describe pods -l k8s-app=kube-dns; if it cannot reach the API, allow TCP port 6443 from the pods and nodes to the control planes")
	case dns.Policy != "":
		return nil
	}
	return Each(s.Listed(), func(n *Node) Blockers {
		switch {
		case n.Last().DNS.OK || !n.Member() || !s.Concerns(n) || s.Health(n) != nil:
			return nil
		case !n.Seen.After(s.Run.Progressed.Sequence): // CoreDNS may have had no pod then
			return Awaiting(n)
		}
		return Block(Unhealthy, n, events.CheckDNS, "%s", n.Last().DNS.Why()).Fix("%s", cmp.Or(n.Last().DNS.Fix, s.overlayRule()))
	})
}

// overlayRule is what flannel needs of a firewall.
func (s *State) overlayRule() string {
	port := 8472
	if cmp.Or(s.Cluster.Last.PodNetwork, &events.NetworkFacts{}).Backend == desired.WireGuard {
		port = 51820
	}
	return fmt.Sprintf("allow UDP port %d between all nodes in every firewall and security group, and let each host forward packets for %s", port, s.Manifest.Network.Pods)
}
