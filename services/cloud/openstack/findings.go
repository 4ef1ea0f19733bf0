package openstack

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/pools"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/security/groups"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/security/rules"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/subnets"
	"github.com/gophercloud/gophercloud/v2/pagination"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/cloud/internal/fleet"
)

// check finds what is wrong with the balancer itself, the worst first.
func (b *balancer) check() (findings []events.Finding) {
	wrong := func(fix, format string, args ...any) {
		findings = append(findings, events.Finding{Saw: "load balancer " + b.Name + " " + fmt.Sprintf(format, args...), Fix: fix})
	}
	if b.ProvisioningStatus == failed {
		wrong("have the cloud's operator fail it over, or create it again", "is in ERROR")
	}
	listen := fmt.Sprintf("give it an enabled TCP listener on port %d, with a default pool", b.port)
	switch l := b.listener; {
	case l.ID == "":
		wrong(listen, "has no listener on port %d", b.port)
	case l.DefaultPoolID == "":
		wrong(listen, "has no pool behind port %d", b.port)
	case l.Protocol != "TCP" && l.Protocol != "HTTPS": // which passes TLS through
		wrong(listen, "speaks %s on port %d", l.Protocol, b.port)
	case !l.AdminStateUp || !b.AdminStateUp:
		wrong(listen, "is disabled on port %d", b.port)
	}
	for _, m := range b.members {
		if m.ProtocolPort != fleet.APIPort {
			wrong("delete that member", "has the member %s on port %d, not %d", m.Address, m.ProtocolPort, fleet.APIPort)
		}
		if m.OperatingStatus == "NO_MONITOR" {
			wrong("give its pool a TCP health monitor", "has no health monitor, so it also sends requests to members that are down")
		}
	}
	return findings
}

// A port is what Neutron says of one. The SDK's type lacks the port security.
type port struct {
	ID       string     `json:"id"`
	Network  string     `json:"network_id"`
	Device   string     `json:"device_id"`
	Owner    string     `json:"device_owner"`
	FixedIPs []ports.IP `json:"fixed_ips"`
	Groups   []string   `json:"security_groups"`
	Filtered bool       `json:"port_security_enabled"`
}

func (s *session) listPorts(ctx context.Context, filter ports.ListOpts) ([]port, error) {
	return listAll(ctx, ports.List(s.neutron, filter), func(page pagination.Page) (list []port, err error) {
		err = ports.ExtractPortsInto(page, &list)
		return list, err
	})
}

// portOf finds a server's port with an address, and the subnet of that. Both are zero if there is none.
func (s *session) portOf(ctx context.Context, server, address string) (_ port, subnet string, _ error) {
	found, err := s.listPorts(ctx, ports.ListOpts{DeviceID: server})
	for _, p := range found {
		if i := slices.IndexFunc(p.FixedIPs, func(ip ports.IP) bool { return ip.IPAddress == address }); i >= 0 {
			return p, p.FixedIPs[i].SubnetID, nil
		}
	}
	return port{}, "", err
}

// A securityGroupChecker checks the security groups of a balancer's members. Most share their
// groups and subnet, so it looks each up once.
type securityGroupChecker struct {
	*balancer
	groups  map[string]*groups.SecGroup
	subnets map[string]*subnets.Subnet
}

func newSecurityGroupChecker(b *balancer) securityGroupChecker {
	return securityGroupChecker{b, map[string]*groups.SecGroup{}, map[string]*subnets.Subnet{}}
}

func memoize[T any](known map[string]*T, id string, get func() (*T, error)) (_ *T, err error) {
	if known[id] == nil {
		known[id], err = get()
	}
	return known[id], err
}

func (g securityGroupChecker) check(ctx context.Context, server string, m pools.Member) ([]events.Finding, error) {
	if server == "" {
		return nil, nil
	}
	port, _, err := g.portOf(ctx, server, m.Address)
	if err != nil || !port.Filtered && len(port.Groups) == 0 {
		return nil, err
	}
	// The balancer's traffic comes from another address in this subnet, and not from its VIP.
	id := cmp.Or(m.SubnetID, g.VipSubnetID)
	subnet, err := memoize(g.subnets, id, func() (*subnets.Subnet, error) { return subnets.Get(ctx, g.neutron, id).Extract() })
	if err != nil {
		return nil, err
	}
	source, err := netip.ParsePrefix(subnet.CIDR)
	if err != nil {
		return nil, fmt.Errorf("subnet %s: %w", id, err)
	}
	var names []string
	for _, id := range port.Groups {
		group, err := memoize(g.groups, id, func() (*groups.SecGroup, error) { return groups.Get(ctx, g.neutron, id).Extract() })
		if err != nil || slices.ContainsFunc(group.Rules, func(r rules.SecGroupRule) bool { return allowsAPIPort(r, source, g.VipSecGroupIDs) }) {
			return nil, err
		}
		names = append(names, group.Name)
	}
	if len(names) == 0 {
		return []events.Finding{{
			Saw: fmt.Sprintf("the member %s is in no security group, so nothing can reach it", m.Address),
			Fix: fmt.Sprintf("add server %s to one that admits TCP port %d from %s", server, fleet.APIPort, source),
		}}, nil
	}
	slices.Sort(names)
	return []events.Finding{{
		Saw: fmt.Sprintf("no rule of security group %s lets load balancer %s reach TCP port %d from %s", strings.Join(names, " or "), g.Name, fleet.APIPort, source),
		Fix: fmt.Sprintf("openstack security group rule create --ingress --protocol tcp --dst-port %d --remote-ip %s %s", fleet.APIPort, source, names[0]),
	}}, nil
}

// allowsAPIPort reports whether a rule lets the API's port be reached from all of a subnet, or from the groups.
func allowsAPIPort(rule rules.SecGroupRule, source netip.Prefix, groups []string) bool {
	switch {
	case rule.Direction != "ingress", (rule.EtherType == "IPv4") != source.Addr().Is4(),
		!slices.Contains([]string{"", "any", "tcp", "6"}, strings.ToLower(rule.Protocol)),
		rule.PortRangeMin > fleet.APIPort, rule.PortRangeMax != 0 && rule.PortRangeMax < fleet.APIPort:
		return false
	case rule.RemoteGroupID != "":
		return slices.Contains(groups, rule.RemoteGroupID)
	case rule.RemoteIPPrefix == "":
		return true // from anywhere, or from an address group, which gets the benefit of the doubt
	}
	from, err := netip.ParsePrefix(rule.RemoteIPPrefix)
	return err == nil && from.Bits() <= source.Bits() && from.Contains(source.Addr())
}
