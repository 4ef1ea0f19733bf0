package desired

import (
	"net/netip"
	"slices"
	"strings"
)

// Proxy is the HTTP proxy through which hosts reach the outside.
type Proxy struct {
	// HTTP is the URL of the proxy for plain HTTP.
	HTTP string `json:"http,omitempty"`
	// HTTPS is the URL of the proxy for HTTPS.
	HTTPS string `json:"https,omitempty"`
	// NoProxy lists names, domains and ranges to reach directly, beside the cluster's own.
	NoProxy []string `json:"noProxy,omitempty" decode:"commas"`
}

// maxListedHosts bounds NO_PROXY, which names each node that no range covers.
const maxListedHosts = 500

func (p *Proxy) normalise() {
	p.HTTP, p.HTTPS = normalURL(p.HTTP), normalURL(p.HTTPS)
	for i, entry := range p.NoProxy {
		p.NoProxy[i] = normalRange(normalAddress(entry))
	}
}

func (p Proxy) validate(r *report, hosts int) {
	checkURL(r, "proxy.http", p.HTTP)
	checkURL(r, "proxy.https", p.HTTPS)
	for i, entry := range p.NoProxy {
		if !isRange(entry) && !isAddress(entry) && !isDomain(entry) {
			r.add(index("proxy.noProxy", i), "must be one name, .domain, *.domain, IP address or range, with no port, comma or space")
		}
	}
	proxied := p.HTTP != "" || p.HTTPS != "" || r.unread["proxy.http"] || r.unread["proxy.https"]
	switch {
	case !proxied && len(p.NoProxy) > 0:
		r.add("proxy.noProxy", "means nothing without proxy.http or proxy.https")
	case proxied && hosts > maxListedHosts && !slices.ContainsFunc(p.NoProxy, isRange):
		r.add("proxy.noProxy", "needs the range of the nodes' addresses: over %d hosts are too many to list one by one", maxListedHosts)
	}
}

func isRange(s string) bool {
	_, err := netip.ParsePrefix(s)
	return err == nil
}

// isDomain reports whether an entry is like .example.com or *.example.com.
func isDomain(s string) bool {
	name, ok := strings.CutPrefix(strings.TrimPrefix(s, "*"), ".")
	return ok && isDNSName(name)
}
