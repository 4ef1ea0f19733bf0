package hetzner

import (
	"cmp"
	"net/http"
	"net/netip"
	"slices"
	"strconv"

	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"
	"golang.org/x/crypto/ssh"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/integration/internal/emulator"
)

type labels = map[string]string

func newCloud() *cloud {
	c := &cloud{
		firewalls: collection[schema.Firewall]{
			kind: "firewall", fixtures: firewall, complete: completeFirewall,
			identify: func(f *schema.Firewall) (*int64, *string, *labels) { return &f.ID, &f.Name, &f.Labels },
		},
		balancers: collection[schema.LoadBalancer]{
			kind: "load_balancer", fixtures: balancer, complete: completeBalancer,
			identify: func(lb *schema.LoadBalancer) (*int64, *string, *labels) { return &lb.ID, &lb.Name, &lb.Labels },
		},
		keys: collection[schema.SSHKey]{
			kind: "ssh_key", fixtures: func(*emulator.State) []schema.SSHKey { return []schema.SSHKey{{ID: keyID, Name: emulator.Key}} },
			identify: func(k *schema.SSHKey) (*int64, *string, *labels) { return &k.ID, &k.Name, &k.Labels },
		},
		groups: collection[schema.PlacementGroup]{
			kind: "placement_group", identify: func(g *schema.PlacementGroup) (*int64, *string, *labels) { return &g.ID, &g.Name, &g.Labels },
		},
		volumes: collection[schema.Volume]{
			kind: "volume", identify: func(v *schema.Volume) (*int64, *string, *labels) { return &v.ID, &v.Name, &v.Labels },
			complete: func(s *emulator.State, v *schema.Volume) {
				if v.Server != nil && s.Server(text(*v.Server)) == nil {
					v.Server = nil
				}
			},
		},
	}
	c.networks = collection[schema.Network]{
		kind: "network", fixtures: network, complete: c.completeNetwork,
		identify: func(n *schema.Network) (*int64, *string, *labels) { return &n.ID, &n.Name, &n.Labels },
	}
	return c
}

func text(id int64) string { return strconv.FormatInt(id, 10) }

func (c *cloud) route(routes map[string]emulator.Handler) {
	c.networks.route(routes, nil) // what is in one is detached
	c.firewalls.route(routes, func(f *schema.Firewall) bool { return len(f.AppliedTo) > 0 })
	c.balancers.route(routes, nil)
	c.keys.route(routes, nil)
	c.groups.route(routes, nil)
	c.volumes.route(routes, func(v *schema.Volume) bool { return v.Server != nil })

	routes["GET /v1/ssh_keys"] = c.listKeys
	routes["POST /v1/ssh_keys"] = c.keys.create(c.readKey, func(k schema.SSHKey) any { return schema.SSHKeyCreateResponse{SSHKey: k} })
	routes["POST /v1/networks"] = c.networks.create(readNetwork, func(n schema.Network) any { return schema.NetworkCreateResponse{Network: n} })
	routes["POST /v1/placement_groups"] = c.groups.create(readGroup, func(g schema.PlacementGroup) any { return schema.PlacementGroupCreateResponse{PlacementGroup: g} })
	routes["POST /v1/volumes/{id}/actions/detach"] = c.volumes.with(func(_ *emulator.State, _ *emulator.Request, v *schema.Volume) (int, any) {
		v.Server = nil
		return done("detach_volume")
	})
	c.routeFirewalls(routes)
	c.routeBalancers(routes)
}

func done(command string) (int, any) {
	return http.StatusCreated, schema.ActionGetResponse{Action: action(5, command, false)}
}

// zones has the network zone of each location.
var zones = map[string]string{"fsn1": "eu-central", "nbg1": "eu-central", "hel1": "eu-central", "ash": "us-east", "zone-1": "eu-central"}

func listLocations(_ *emulator.State, r *emulator.Request) (int, any) {
	found := []schema.Location{}
	if name := r.FormValue("name"); zones[name] != "" {
		found = append(found, schema.Location{ID: 1, Name: name, NetworkZone: zones[name]})
	}
	return http.StatusOK, schema.LocationListResponse{Locations: found}
}

func network(s *emulator.State) []schema.Network {
	if s.Razed {
		return nil
	}
	return []schema.Network{{ID: networkID, Name: emulator.Network, IPRange: s.Subnet().String(), Subnets: []schema.NetworkSubnet{{NetworkZone: "eu-central", IPRange: s.Subnet().String()}}}}
}

func readNetwork(_ *emulator.State, r *emulator.Request, n *schema.Network) string {
	err := r.Decode(n)
	if prefix, _ := netip.ParsePrefix(n.IPRange); err != nil || !prefix.Addr().IsPrivate() || len(n.Subnets) != 1 || n.Subnets[0].Type != "cloud" || n.Subnets[0].NetworkZone == "" {
		return "the emulator's networks need a private range and one cloud subnet"
	}
	return ""
}

func (c *cloud) completeNetwork(s *emulator.State, n *schema.Network) {
	for _, server := range s.Servers {
		if networkOf(server) == n.ID {
			n.Servers = append(n.Servers, number(server.ID))
		}
	}
	for _, lb := range c.balancers.made {
		if slices.ContainsFunc(lb.PrivateNet, func(p schema.LoadBalancerPrivateNet) bool { return p.Network == n.ID }) {
			n.LoadBalancers = append(n.LoadBalancers, lb.ID)
		}
	}
}

func (c *cloud) listKeys(s *emulator.State, r *emulator.Request) (int, any) {
	fingerprint := r.FormValue("fingerprint")
	if fingerprint == "" {
		return c.keys.list(s, r)
	}
	return http.StatusOK, schema.SSHKeyListResponse{SSHKeys: slices.DeleteFunc(c.keys.all(s), func(k schema.SSHKey) bool { return k.Fingerprint != fingerprint })}
}

func (c *cloud) readKey(s *emulator.State, r *emulator.Request, k *schema.SSHKey) string {
	err := r.Decode(k)
	key, _, _, _, unreadable := ssh.ParseAuthorizedKey([]byte(k.PublicKey))
	if err := cmp.Or(err, unreadable); err != nil {
		return err.Error()
	}
	k.Fingerprint = ssh.FingerprintLegacyMD5(key)
	if slices.ContainsFunc(c.keys.all(s), func(other schema.SSHKey) bool { return other.Fingerprint == k.Fingerprint }) {
		return "the project has that key already"
	}
	return ""
}

func readGroup(_ *emulator.State, r *emulator.Request, g *schema.PlacementGroup) string {
	if err := r.Decode(g); err != nil || g.Type != "spread" {
		return "the type must be spread"
	}
	return ""
}

func (c *cloud) leave(s *emulator.State, l emulator.Leftover) string {
	server := s.Server(l.Server)
	if l.Kind == events.Volumes {
		volume := &schema.Volume{Name: l.Name, Labels: labels{"managed-by": "csi-driver"}}
		if server != nil {
			volume.Server = new(number(server.ID))
		}
		return text(c.volumes.add(s, volume))
	}
	lb := &schema.LoadBalancer{Name: "a" + l.UID, Labels: labels{"hcloud-ccm/service-uid": l.UID}}
	if server != nil {
		lb.PrivateNet = []schema.LoadBalancerPrivateNet{{Network: networkOf(*server)}}
	}
	return text(c.balancers.add(s, lb))
}

func (c *cloud) inventory(s *emulator.State) (made, open []string) {
	for _, lb := range c.balancers.made {
		for _, service := range lb.Services {
			open = append(open, "balancer: tcp "+strconv.Itoa(service.ListenPort)+" from 0.0.0.0/0")
		}
	}
	return slices.Concat(c.networks.names(), c.firewalls.names(), c.balancers.names(), c.keys.names(), c.groups.names(), c.volumes.names()), append(open, c.openPorts(s)...)
}
