package desired

import (
	"cmp"
	"net/netip"
)

// Hetzner is the parts of a Hetzner Cloud project that the cluster uses, each by name or id.
type Hetzner struct {
	// Network is the private network that servers join.
	Network string `json:"network,omitempty"`
	// Firewalls are applied to new servers.
	Firewalls []string `json:"firewalls,omitempty"`
	// LoadBalancer stands in front of the API. pawl keeps its targets current.
	LoadBalancer string `json:"loadBalancer,omitempty"`
	// SSHKeys are installed for root on new servers.
	SSHKeys []string `json:"sshKeys,omitempty"`
	// Location is where load balancers are made: those of Services, and with create the API's. There it is by default the pools' first zone.
	Location string `json:"location,omitempty"`
}

func (*Hetzner) managed() bool      { return false }
func (h *Hetzner) balancer() string { return h.LoadBalancer }

func (h *Hetzner) validate(r *report, path string, c *Cluster) {
	create := c.Cloud.Create
	if create.check(r, c, h.Network != "", len(h.SSHKeys) > 0); len(c.Pools) > 0 && len(h.SSHKeys) == 0 && create == nil {
		r.add(path+".sshKeys", "pools need at least one of the project's SSH keys, or cloud.create")
	}
	for i, p := range c.Pools {
		if p.BootVolume != 0 || p.FloatingIP {
			r.add(index("pools", i), "bootVolume and floatingIP are for OpenStack: a Hetzner server has its own disk and address")
		}
	}
	if h.Network != "" || create != nil || c.Cloud.Controller != InstallController {
		return
	}
	for hostPath, host := range c.eachHost {
		if addr, err := netip.ParseAddr(cmp.Or(host.PrivateAddress, host.Address)); err == nil && addr.IsPrivate() && !host.OutsideCloud {
			r.add(path+".network", "is required: without it the cloud controller knows no private address, and would never initialize %s at %s", hostPath, addr)
			return
		}
	}
}
