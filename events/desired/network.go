package desired

import (
	"cmp"
	"fmt"
	"math/bits"
	"net/netip"
	"strings"
)

const (
	podsPath     = "network.pods"
	servicesPath = "network.services"

	// What kubeadm and the control plane accept, in bits of address.
	minServiceBits = 4 // cluster DNS takes the tenth address
	maxServiceBits = 20
	maxNodeBits    = 16 // between the pod range and a node's share of it
)

// DualStack reports whether pods and services have both IPv4 and IPv6 addresses.
func (n Network) DualStack() bool { return strings.Contains(n.Pods, ",") }

// DNSDomain is the domain, or its default.
func (n Network) DNSDomain() string { return cmp.Or(n.Domain, "cluster.local") }

func (c *Cluster) checkNetwork(r *report) {
	if c.Network.CNI != Flannel && c.Network.CNI != External && c.Network.CNI != Auto {
		r.add("network.cni", "must be flannel, auto, or external to install a network plugin yourself")
	}
	switch backend := c.Network.Backend; {
	case backend == "":
	case backend != VXLAN && backend != WireGuard:
		r.add("network.backend", "must be vxlan or wireguard")
	case c.Network.CNI == External:
		r.add("network.backend", "is flannel's, and cni is external: remove it, and see your plugin's own settings")
	}
	if policy := c.Network.Policy; policy != nil && *policy && c.Network.CNI == External {
		r.add("network.policy", "goes with flannel, and cni is external: remove it, and see your plugin's own settings")
	}
	if domain := c.Network.Domain; domain != "" && !isDNSName(domain) {
		r.add("network.domain", "must be a DNS name, such as cluster.local")
	}
	pods := c.checkRanges(r, podsPath, c.Network.Pods)
	services := c.checkRanges(r, servicesPath, c.Network.Services)
	for _, prefix := range pods {
		c.checkPods(r, prefix)
	}
	for _, prefix := range services {
		width := prefix.Addr().BitLen()
		if free := width - prefix.Bits(); free < minServiceBits || free > maxServiceBits {
			r.add(servicesPath, "%s must be from /%d to /%d in size", prefix, width-maxServiceBits, width-minServiceBits)
		}
	}
	if pods == nil || services == nil {
		return
	}
	if len(pods) != len(services) {
		single := servicesPath
		if len(pods) == 1 {
			single = podsPath
		}
		r.add(single, "has one range%s, and for dual stack both pods and services need two", r.ifDefault(single))
		return
	}
	for i := range pods {
		// The mistake is in a line that the manifest has.
		path, ours, theirs := servicesPath, services[i], fmt.Sprintf("the pod range %s%s", pods[i], r.ifDefault(podsPath))
		if !r.isWritten(servicesPath) {
			path, ours, theirs = podsPath, pods[i], fmt.Sprintf("the service range %s%s", services[i], r.ifDefault(servicesPath))
		}
		switch {
		case pods[i].Addr().Is4() != services[i].Addr().Is4():
			r.add(path, "%s and %s must both be IPv4 or both IPv6: set both ranges", ours, theirs)
			return
		case pods[i].Overlaps(services[i]):
			r.add(path, "%s overlaps %s: set one of the two to another range", ours, theirs)
		}
	}
}

// checkRanges returns the one or two ranges at path, or nil if they cannot be read.
func (c *Cluster) checkRanges(r *report, path, text string) []netip.Prefix {
	var ranges []netip.Prefix
	for _, part := range strings.SplitN(text, ",", 2) {
		prefix := c.checkRange(r, path, part)
		if !prefix.IsValid() {
			return nil
		}
		ranges = append(ranges, prefix)
	}
	if len(ranges) == 2 && ranges[0].Addr().Is4() == ranges[1].Addr().Is4() {
		r.add(path, "of two ranges, one must be IPv4 and the other IPv6")
		return nil
	}
	return ranges
}

func (c *Cluster) checkSecondAddress(r *report, path, address string) {
	_, second, _ := strings.Cut(c.Network.Services, ",")
	family, err := netip.ParsePrefix(second)
	ip, ok := parseIP(address)
	wrongFamily := err == nil && ip.Is4() != family.Addr().Is4()
	switch {
	case address == "":
	case !c.Network.DualStack():
		r.add(path, "is for dual stack: give network.pods and network.services two ranges each")
	case !ok || !ip.IsGlobalUnicast() || wrongFamily:
		r.add(path, "must be one IP address of the host, in the family of the second ranges")
	}
}

// checkRange returns the range at path, or the zero Prefix if there is none.
func (c *Cluster) checkRange(r *report, path, text string) netip.Prefix {
	prefix, err := netip.ParsePrefix(text)
	switch {
	case r.unread[path]:
		return netip.Prefix{} // text is only the default
	case err != nil || prefix.Addr().Is4In6():
		r.add(path, "must be a range in CIDR form, such as 10.244.0.0/16, or two with a comma between")
		return netip.Prefix{}
	case prefix != prefix.Masked():
		r.add(path, "%s is not the start of its range: did you mean %s?", prefix, prefix.Masked())
	}
	// One clash is enough: moving the range cures them all.
	clashes := func(owner, address string) bool {
		ip, ok := parseIP(address)
		ok = ok && prefix.Contains(ip)
		if ok {
			r.add(owner, "%s is inside %s, which is %s%s: set that to another range", ip, path, prefix, r.ifDefault(path))
		}
		return ok
	}
	for at, h := range c.eachHost {
		if clashes(at+".address", h.Address) || clashes(at+".privateAddress", h.PrivateAddress) || clashes(at+".secondAddress", h.SecondAddress) {
			return prefix
		}
	}
	clashes("endpoint.host", c.Endpoint.Host)
	return prefix
}

func (c *Cluster) checkPods(r *report, pods netip.Prefix) {
	nodeMask := 24
	if pods.Addr().Is6() {
		nodeMask = 64
		if c.Network.CNI == Flannel || c.Network.CNI == Auto {
			r.add(podsPath, "flannel%s is set up for IPv4 only: use cni: external for IPv6", r.ifDefault("network.cni"))
		}
	}
	hosts := max(c.size(), 1)
	switch needed := nodeMask - bits.Len(uint(hosts-1)); {
	case pods.Bits() > needed:
		r.add(podsPath, "%s%s is too small: each host takes a /%d, so this cluster needs a /%d or larger", pods, r.ifDefault(podsPath), nodeMask, needed)
	case pods.Bits() < nodeMask-maxNodeBits:
		r.add(podsPath, "%s is too large: kubeadm allows at most a /%d", pods, nodeMask-maxNodeBits)
	}
}
