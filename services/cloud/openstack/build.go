package openstack

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/keypairs"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servergroups"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/loadbalancers"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/external"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/floatingips"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/routers"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/networks"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/subnets"
	"golang.org/x/crypto/ssh"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/cloud/internal/fleet"
)

// A survey is one look at what pawl makes in a project. What does not exist yet is zero.
type survey struct {
	*project
	*session
	fleet.Site
	fleet.Survey

	private  networks.Network
	subnet   subnets.Subnet
	ports    []port
	floating []floatingips.FloatingIP
	// balancer is the API's, and twins are others that have the cluster's mark.
	balancer loadbalancers.LoadBalancer
	twins    []loadbalancers.LoadBalancer
	// outward are the addresses from which the nodes come to the balancer's floating IP.
	outward []netip.Prefix
}

func (p *project) survey(ctx context.Context, site fleet.Site, parts func(*survey) []func(context.Context) error) (fleet.Survey, error) {
	login, err := p.login(ctx)
	if err != nil || p.owner.ID == "" {
		return fleet.Survey{}, err
	}
	s := &survey{project: p, session: login, Site: site}
	if s.floating, err = p.ownFloatingIPs(ctx, login); err != nil {
		return fleet.Survey{}, err
	}
	for _, part := range parts(s) {
		if err := part(ctx); err != nil {
			return fleet.Survey{}, err
		}
	}
	return s.Survey, nil
}

func (p *project) Survey(ctx context.Context, site fleet.Site) (fleet.Survey, error) {
	return p.survey(ctx, site, func(s *survey) []func(context.Context) error {
		if p.cloud.Create == nil {
			return []func(context.Context) error{s.surveyFloatingIPs}
		}
		return []func(context.Context) error{
			s.surveyNetwork, s.surveyRouter, s.surveyKey, s.surveyServerGroup, s.surveyFloatingIPs, s.findBalancers, s.surveySecurityGroup, s.surveyBalancer,
		}
	})
}

// unlessGone makes the Close of a gap from a request to delete.
func unlessGone[R interface{ ExtractErr() error }](remove func(context.Context, *gophercloud.ServiceClient, string) R, client *gophercloud.ServiceClient, id string) func(context.Context) error {
	return func(ctx context.Context) error {
		if err := remove(ctx, client, id).ExtractErr(); !gophercloud.ResponseCodeIs(err, http.StatusNotFound) {
			return err
		}
		return nil
	}
}

func (s *survey) surveyNetwork(ctx context.Context) (err error) {
	s.network.Forget()
	if s.cloud.OwnNetwork() {
		found, err := s.ownNetworks(ctx, s.session)
		if err != nil {
			return err
		}
		if len(found) == 0 {
			s.Add(func(ctx context.Context) error {
				return networks.Create(ctx, s.neutron, networks.CreateOpts{Name: s.owner.Name, Description: s.owner.Mark()}).Err
			}, "create network %s", s.owner.Name).Of = events.NetworkAnchor
		}
		for _, twin := range found[min(1, len(found)):] {
			s.Add(unlessGone(networks.Delete, s.neutron, twin.ID), "delete network %s, which was made twice", twin.ID)
		}
	}
	if _, s.private, err = s.loginAndFindNetwork(ctx); err != nil && (!s.cloud.OwnNetwork() || !errors.Is(err, fleet.ErrMissing)) {
		return err
	}
	if s.private.ID != "" {
		found, err := listAll(ctx, subnets.List(s.neutron, subnets.ListOpts{NetworkID: s.private.ID, IPVersion: 4}), subnets.ExtractSubnets)
		if err != nil {
			return err
		}
		s.subnet = append(found, subnets.Subnet{})[0]
		if s.ports, err = s.listPorts(ctx, ports.ListOpts{NetworkID: s.private.ID}); err != nil {
			return err
		}
	}
	return s.surveySubnet()
}

func (s *survey) surveySubnet() error {
	switch want, servers := s.cloud.Create.Network, s.settings.Nameservers; {
	case !s.cloud.OwnNetwork() && s.subnet.ID == "":
		return fleet.Permanent("name a network that has one, or leave it to pawl", "network %s has no IPv4 subnet", s.private.Name)
	case !s.cloud.OwnNetwork():
	case s.subnet.ID == "":
		s.subnet.CIDR = want
		s.Add(func(ctx context.Context) error {
			return subnets.Create(ctx, s.neutron, subnets.CreateOpts{
				NetworkID: s.private.ID, Name: s.owner.Name, Description: s.owner.Mark(), IPVersion: gophercloud.IPv4, CIDR: want, DNSNameservers: servers,
			}).Err
		}, "create its subnet %s", want).Of = events.NetworkAnchor
	case len(servers) > 0 && !slices.Equal(s.subnet.DNSNameservers, servers):
		s.Add(func(ctx context.Context) error {
			return subnets.Update(ctx, s.neutron, s.subnet.ID, subnets.UpdateOpts{DNSNameservers: &servers}).Err
		}, "give subnet %s the name servers %s", s.subnet.Name, strings.Join(servers, " and "))
	case s.subnet.CIDR != want:
		s.Note("network %s keeps its range, %s: cloud.create.network is for a new cluster", s.private.Name, s.subnet.CIDR)
	}
	return nil
}

// externalNetwork is the one that the manifest names, or else the only one that there is.
func (s *survey) externalNetwork(ctx context.Context) (networks.Network, error) {
	if ref := s.settings.ExternalNetwork; ref != "" {
		return s.findNetwork(ctx, ref)
	}
	found, err := listAll(ctx, networks.List(s.neutron, external.ListOptsExt{ListOptsBuilder: networks.ListOpts{}, External: new(true)}), networks.ExtractNetworks)
	if err != nil || len(found) != 1 {
		return networks.Network{}, cmp.Or(err, fleet.Permanent("name one in cloud.openstack.externalNetwork; or, where there is none, name a routable network in cloud.openstack.network",
			"the project sees %d external networks", len(found)))
	}
	return found[0], nil
}

// isRouters reports whether a port is a router's on its network, of whichever kind of router.
func (p port) isRouters() bool {
	return strings.HasPrefix(p.Owner, "network:router_interface") || p.Owner == "network:ha_router_replicated_interface"
}

func (s *survey) surveyRouter(ctx context.Context) error {
	if s.cloud.OwnNetwork() {
		if err := s.surveyOwnRouter(ctx); err != nil {
			return err
		}
	}
	for _, p := range s.ports {
		if !p.isRouters() {
			continue
		}
		found, err := listAll(ctx, routers.List(s.neutron, routers.ListOpts{ID: p.Device}), routers.ExtractRouters)
		if err != nil {
			return err
		}
		for _, ip := range append(found, routers.Router{})[0].GatewayInfo.ExternalFixedIPs {
			s.addOutward(ip.IPAddress)
		}
	}
	return nil
}

func (s *survey) addOutward(address string) {
	if ip, err := netip.ParseAddr(address); err == nil && ip.Is4() {
		s.outward = append(s.outward, netip.PrefixFrom(ip, ip.BitLen()))
	}
}

func (s *survey) surveyOwnRouter(ctx context.Context) error {
	found, err := s.ownRouters(ctx, s.session)
	if err != nil {
		return err
	}
	router := append(found, routers.Router{})[0]
	if router.GatewayInfo.NetworkID == "" {
		outside, err := s.externalNetwork(ctx)
		if err != nil {
			return err
		}
		gateway := &routers.GatewayInfo{NetworkID: outside.ID}
		s.Add(func(ctx context.Context) error {
			if router.ID != "" {
				return routers.Update(ctx, s.neutron, router.ID, routers.UpdateOpts{GatewayInfo: gateway}).Err
			}
			return routers.Create(ctx, s.neutron, routers.CreateOpts{Name: s.owner.Name, Description: s.owner.Mark(), GatewayInfo: gateway}).Err
		}, "give it router %s, which leads to %s", s.owner.Name, outside.Name)
	}
	if !slices.ContainsFunc(s.ports, port.isRouters) {
		s.Add(func(ctx context.Context) error {
			return routers.AddInterface(ctx, s.neutron, router.ID, routers.AddInterfaceOpts{SubnetID: s.subnet.ID}).Err
		}, "connect router %s to the subnet", s.owner.Name)
	}
	for _, twin := range found[min(1, len(found)):] {
		if !slices.ContainsFunc(s.ports, func(p port) bool { return p.Device == twin.ID }) {
			s.Add(unlessGone(routers.Delete, s.neutron, twin.ID), "delete router %s, which was made twice", twin.ID)
		}
	}
	return nil
}

func (s *survey) surveyKey(ctx context.Context) error {
	if s.settings.KeyPair != "" {
		return nil
	}
	found, err := s.ownKeys(ctx, s.session)
	if !slices.ContainsFunc(found, func(k keypairs.KeyPair) bool { return k.Name == s.keyName() }) {
		s.Add(func(ctx context.Context) error {
			return keypairs.Create(ctx, s.nova, keypairs.CreateOpts{Name: s.keyName(), PublicKey: string(ssh.MarshalAuthorizedKey(s.cloud.Create.Key()))}).Err
		}, "create key pair %s", s.keyName())
	}
	return err
}

// surveyServerGroup takes the soft policy, so that a cloud with few hosts can still replace a control plane.
func (s *survey) surveyServerGroup(ctx context.Context) error {
	found, err := s.ownServerGroups(ctx, s.session)
	if len(found) == 0 {
		s.Add(func(ctx context.Context) error {
			nova := *s.nova
			nova.Microversion = "2.15" // the first that has it
			return servergroups.Create(ctx, &nova, servergroups.CreateOpts{Name: s.longName(), Policies: []string{"soft-anti-affinity"}}).Err
		}, "create a server group, which keeps control planes on different hosts")
	}
	return err
}
