package events

import (
	"net/netip"

	"github.com/pawl/pawl/events/desired"
)

// PodNetwork is the part of the pod network that pawl sets up.
type PodNetwork struct {
	// Backend is that of pawl's flannel. It is empty where there is none.
	Backend desired.Backend `json:"backend,omitempty"`
	// Policy reports whether pawl's controller for NetworkPolicy is installed.
	Policy bool `json:"policy,omitempty"`
}

// NetworkFacts is what the API shows of the pod network.
type NetworkFacts struct {
	PodNetwork
	// OtherPolicy reports whether a DaemonSet which is not pawl's is known to enforce NetworkPolicy.
	OtherPolicy bool `json:"otherPolicy,omitempty"`
}

// sharedAddressSpace is RFC 6598's, which clouds and VPNs use as they do the private ranges.
var sharedAddressSpace = netip.MustParsePrefix("100.64.0.0/10")

// IsPublic reports whether an address is an IPv4 one outside the private ranges.
func IsPublic(address string) bool {
	ip, err := netip.ParseAddr(address)
	return err == nil && ip.Is4() && ip.IsGlobalUnicast() && !ip.IsPrivate() && !sharedAddressSpace.Contains(ip)
}

// AddressToward returns the host's address on the private network that reaches
// a peer, or nothing if it has none.
func (s System) AddressToward(peer string) string {
	ip, _ := netip.ParseAddr(peer) // what is no address is in no network
	for _, text := range s.Private {
		if network, err := netip.ParsePrefix(text); err == nil && network.Contains(ip) {
			return network.Addr().String()
		}
	}
	return ""
}

// SharedAddress returns the first of the host's private addresses on whose network each of some hosts has an address of its own, or nothing.
func (s System) SharedAddress(hosts []*HostObserved) string {
	for _, text := range s.Private {
		network, _ := netip.ParsePrefix(text) // what is no network has no address in it
		taken := map[netip.Addr]bool{}
		for _, h := range hosts {
			address := h.IP
			if h.FollowsPeer {
				address = h.System.AddressToward(network.Addr().String())
			}
			if ip, err := netip.ParseAddr(address); err == nil && network.Contains(ip) {
				taken[ip] = true
			}
		}
		if len(taken) == len(hosts) {
			return network.Addr().String()
		}
	}
	return ""
}
