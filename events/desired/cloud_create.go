package desired

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
)

// Create has pawl make what the provider's section does not name: a private network, a firewall,
// the API's load balancer, an SSH key, and a group that keeps the control planes apart.
type Create struct {
	// Allow are the address ranges from which the firewall admits SSH and the API.
	Allow []string `json:"allow" jsonschema:"maxItems=50"`
	// Network is the range of the private network.
	Network string `json:"network,omitempty" jsonschema:"default=10.0.0.0/20"`
	// PublicKey is the SSH key for new servers, as a line of authorized_keys.
	PublicKey string `json:"publicKey,omitempty" decode:"multiline"`
	// LoadBalancer is false for a cluster that is to have none.
	LoadBalancer *bool `json:"loadBalancer,omitempty" jsonschema:"default=true"`
}

const maxAllowed = 50

func (c *Create) balances() bool { return c != nil && (c.LoadBalancer == nil || *c.LoadBalancer) }

// OwnBalancer reports whether pawl makes the API's load balancer.
func (c Cloud) OwnBalancer() bool {
	return c.HasBalancer() && c.NamedBalancer() == ""
}

// OwnNetwork reports whether pawl makes the private network.
func (c Cloud) OwnNetwork() bool { return c.Create != nil && c.NamedNetwork() == "" }

// NamedBalancer is the load balancer that the provider's section names, if any.
func (c Cloud) NamedBalancer() string {
	return cmp.Or(c.Hetzner, &Hetzner{}).LoadBalancer + cmp.Or(c.OpenStack, &OpenStack{}).LoadBalancer
}

// NamedNetwork is the private network that the provider's section names, if any.
func (c Cloud) NamedNetwork() string {
	return cmp.Or(c.Hetzner, &Hetzner{}).Network + cmp.Or(c.OpenStack, &OpenStack{}).Network
}

// OwnName is that of all that pawl makes for a cluster, and begins those of its servers. It has part
// of the id, so that clusters of one name can share a project.
func (c Cloud) OwnName(cluster string) string {
	return fmt.Sprintf("%s-%.2x", cluster, sha256.Sum256([]byte(c.ID)))
}

// Sources returns the ranges that are allowed. The manifest must be valid.
func (c *Create) Sources() (ranges []netip.Prefix) {
	for _, text := range c.Allow {
		if prefix, err := netip.ParsePrefix(text); err == nil {
			ranges = append(ranges, prefix)
		}
	}
	slices.SortFunc(ranges, netip.Prefix.Compare)
	return slices.Compact(ranges)
}

// AllowsAll reports whether every IPv4 address is among them.
func (c *Create) AllowsAll() bool { return slices.Contains(c.Allow, "0.0.0.0/0") }

// Key returns the public key, or nil if there is none.
func (c *Create) Key() ssh.PublicKey {
	key, _, options, rest, err := ssh.ParseAuthorizedKey([]byte(c.PublicKey))
	if err != nil || options != nil || len(rest) > 0 {
		return nil
	}
	return key
}

func (c *Cluster) setCreateDefaults() {
	create := c.Cloud.Create
	if create == nil {
		return
	}
	orDefault(&create.Network, "10.0.0.0/20")
	for i, text := range create.Allow {
		if address, err := netip.ParseAddr(text); err == nil {
			text = netip.PrefixFrom(address, address.BitLen()).String()
		}
		create.Allow[i] = normalRanges(text)
	}
	if h := c.Cloud.Hetzner; h != nil {
		for _, p := range c.Pools {
			orDefault(&h.Location, append(slices.Clip(p.Zones), "")[0])
		}
		orDefault(&h.Location, "fsn1")
	}
}

// check is told whether the provider's section names a network and a key.
func (c *Create) check(r *report, m *Cluster, namesNetwork, namesKey bool) {
	const path = "cloud.create"
	if c == nil {
		return
	}
	if len(c.Allow) == 0 || len(c.Allow) > maxAllowed {
		r.add(path+".allow", "needs 1 to %d ranges from which SSH and the API may be reached, such as your own address", maxAllowed)
		return
	}
	for i, text := range c.Allow {
		if prefix, err := netip.ParsePrefix(text); err != nil || prefix != prefix.Masked() {
			r.add(index(path+".allow", i), "must be an IP address, or a range with no bits set past its length, such as 198.51.100.0/24")
		}
	}
	if len(m.Pools) == 0 {
		r.add(path, "is for a cluster that has pools: pawl moves no server that was made elsewhere into a network or behind a firewall")
	}
	if !namesKey && c.Key() == nil {
		r.add(path+".publicKey", "must be one public key, as in ~/.ssh/id_ed25519.pub; or name a key of the project in the provider's section")
	}
	network, err := netip.ParsePrefix(c.Network)
	if err != nil || network != network.Masked() || !network.Addr().Is4() || !network.Addr().IsPrivate() || network.Bits() < 16 || network.Bits() > 27 {
		r.add(path+".network", "must be a private IPv4 range from a /16 to a /27, such as 10.0.0.0/20")
		return
	}
	for text := range strings.SplitSeq(m.Network.Pods+","+m.Network.Services, ",") {
		if other, err := netip.ParsePrefix(text); err == nil && other.Overlaps(network) && !namesNetwork {
			r.add(path+".network", "overlaps %s, which is the pods' or the services'", text)
		}
	}
}
