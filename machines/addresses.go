package machines

import (
	"net/netip"
	"slices"

	"github.com/pawl/pawl/events"
)

// A host that would take a public address for its node takes a private one instead, if
// all the hosts share that network. No one host can tell, so a probe is given a peer.

func followsPeer(n *node) bool { return n.facts().FollowsPeer }

// peer returns a control plane's private address that the other nodes are to use, or nothing.
func (s *State) peer() string {
	for _, n := range s.planes() {
		if n.settled.ip != "" && !followsPeer(n) {
			if exposed(n) {
				return ""
			}
			return n.settled.ip
		}
	}
	founder := s.founder()
	if founder == nil || !followsPeer(founder) || len(s.listed()) < 2 {
		return ""
	}
	for _, text := range founder.facts().System.Private {
		if network, err := netip.ParsePrefix(text); err == nil && s.sharedByAll(network) {
			return network.Addr().String()
		}
	}
	return ""
}

// sharedByAll tells that each listed host has an address of its own on the founder's network.
func (s *State) sharedByAll(network netip.Prefix) bool {
	taken := map[netip.Addr]bool{}
	return !slices.ContainsFunc(s.listed(), func(n *node) bool {
		address := n.settled.ip
		if followsPeer(n) {
			address = n.facts().System.AddressToward(network.Addr().String())
		}
		ip, _ := netip.ParseAddr(address) // what is no address is in no network
		twice := taken[ip]
		taken[ip] = true
		return twice || !network.Contains(ip)
	})
}

// misaddressed returns the hosts that were probed before it was known which address they are to take.
func (s *State) misaddressed() []*node {
	followers := those(s.inScope(), followsPeer)
	if followers == nil {
		return nil
	}
	peer := s.peer()
	return slices.DeleteFunc(followers, func(n *node) bool {
		h := n.facts()
		private := h.System.AddressToward(peer)
		return h.IP == private || private == "" && events.IsPublic(h.IP)
	})
}
