package openstack

import (
	"cmp"
	"fmt"
	"net/http"
	"net/netip"
	"slices"

	"github.com/pawl/pawl/integration/internal/emulator"
)

// External is the name of the project's external network.
const External = "public"

const routerInterface = "network:router_interface"

type fixedIP struct {
	Subnet  string     `json:"subnet_id"`
	Address netip.Addr `json:"ip_address"`
}

type gateway struct {
	Network string    `json:"network_id"`
	IPs     []fixedIP `json:"external_fixed_ips"`
}

// RouterAddress is the one from which a server with no floating IP reaches the outside.
var RouterAddress = netip.MustParseAddr("203.0.113.254")

func inUse(what string) refusal { return refusal{http.StatusConflict, what + " is in use"} }

func (c *cloud) neutron(routes map[string]emulator.Handler) []kind {
	const v2 = "/network/v2.0/"
	routes["PUT "+v2+"routers/{id}/add_router_interface"] = c.addInterface
	routes["PUT "+v2+"routers/{id}/remove_router_interface"] = c.removeInterface
	routes["PUT "+v2+"ports/{id}"] = updatePort
	return []kind{
		{path: v2 + "networks", given: networks, remove: c.removeNetwork},
		{path: v2 + "subnets", given: subnets, create: func(_ *emulator.State, _ *emulator.Request, subnet *resource) refusal {
			return refusal{http.StatusNotFound, "no such network"}.If(c.byID("networks", subnet.Network) == nil)
		}},
		{path: v2 + "ports", given: c.serverPorts},
		{path: v2 + "routers", complete: completeRouter, remove: func(_ *emulator.State, _ *emulator.Request, router *resource) refusal {
			return inUse("the router").If(c.find("ports", func(p *resource) bool { return p.Device == router.ID }) != nil)
		}},
		{path: v2 + "floatingips", given: floatingIPs, complete: c.completeFloatingIP, create: c.createFloatingIP},
		{path: v2 + "security-groups", given: securityGroups, complete: c.completeGroup, create: c.createGroup, remove: c.removeGroup},
		{path: v2 + "security-group-rules", create: c.createRule},
	}
}

func networks(s *emulator.State) []resource {
	all := []resource{{thing: thing{externalID, External}, External: true}}
	if !s.Razed {
		all = append(all, resource{thing: thing{networkID, emulator.Network}})
	}
	return all
}

func subnets(s *emulator.State) []resource {
	return []resource{{thing: thing{subnetID, emulator.Network}, Network: networkID, CIDR: s.Subnet().String()}}
}

func (c *cloud) subnetOf(network string) string {
	return cmp.Or(c.find("subnets", func(r *resource) bool { return r.Network == network }), &resource{thing: thing{ID: subnetID}}).ID
}

func (c *cloud) networkOfSubnet(id string) string {
	return cmp.Or(c.byID("subnets", id), &resource{Network: networkID}).Network
}

func portID(server emulator.Server) string { return "f" + server.ID[1:] }

func groupsOf(server emulator.Server) []string {
	if server.Type == "" {
		return []string{groupID}
	}
	return server.Firewalls
}

// serverPorts has one for each server, which goes when it does.
func (c *cloud) serverPorts(s *emulator.State) (all []resource) {
	for _, server := range s.Servers {
		network := cmp.Or(server.Network, networkID)
		all = append(all, resource{
			thing: thing{ID: portID(server)}, Network: network, Device: server.ID, Owner: "compute:nova",
			FixedIPs: []fixedIP{{c.subnetOf(network), server.Private}}, Groups: groupsOf(server), Filtered: true,
		})
	}
	return all
}

func (c *cloud) ports(s *emulator.State) []resource {
	return c.all(s, kind{path: "ports", given: c.serverPorts})
}

func updatePort(s *emulator.State, r *emulator.Request) (int, any) {
	var port resource
	server := s.Server("0" + r.PathValue("id")[1:])
	if err := decode(r, "port", &port); err != nil || server == nil {
		return refuse(http.StatusBadRequest, "the emulator changes only the security groups of a server's port")
	}
	server.Firewalls = port.Groups
	return one(http.StatusOK, "port", port)
}

func (c *cloud) removeNetwork(s *emulator.State, _ *emulator.Request, network *resource) refusal {
	if slices.ContainsFunc(c.ports(s), func(p resource) bool { return p.Network == network.ID }) {
		return inUse("the network")
	}
	c.drop("subnets", func(r *resource) bool { return r.Network == network.ID })
	return refusal{}
}

func completeRouter(_ *emulator.State, router *resource) {
	if router.Gateway != nil && router.Gateway.Network == externalID {
		router.Gateway = &gateway{externalID, []fixedIP{{Address: RouterAddress}}}
	}
}

func (c *cloud) addInterface(s *emulator.State, r *emulator.Request) (int, any) {
	var want fixedIP
	if err := r.Decode(&want); err != nil || c.byID("subnets", want.Subnet) == nil || c.byID("routers", r.PathValue("id")) == nil {
		return refuse(http.StatusNotFound, "no such router or subnet")
	}
	port := &resource{Network: c.networkOfSubnet(want.Subnet), Device: r.PathValue("id"), Owner: routerInterface}
	return http.StatusOK, resource{Port: c.add(s, "ports", port)}
}

func (c *cloud) removeInterface(s *emulator.State, r *emulator.Request) (int, any) {
	var want resource
	if err := r.Decode(&want); err != nil || c.byID("ports", want.Port) == nil {
		return refuse(http.StatusNotFound, "no such interface")
	}
	network := c.byID("ports", want.Port).Network
	for _, p := range c.ports(s) {
		if p.Network == network && c.floatingIPOf(p.ID) != nil {
			return refuse(http.StatusConflict, "a floating IP needs the interface")
		}
	}
	c.drop("ports", func(p *resource) bool { return p.ID == want.Port })
	return http.StatusOK, want
}

// floatingIPs has the one of the balancer that a project has from the start.
func floatingIPs(s *emulator.State) []resource {
	if !s.Front.Public.IsValid() {
		return nil
	}
	return []resource{{thing: thing{ID: id(-9)}, Port: vipPortID, FloatingIP: s.Front.Public}}
}

func (c *cloud) floatingIPOf(port string) *resource {
	return c.find("floatingips", func(ip *resource) bool { return ip.Port == port })
}

// completeFloatingIP keeps one whose port has gone.
func (c *cloud) completeFloatingIP(s *emulator.State, ip *resource) {
	if ip.Port != vipPortID && !slices.ContainsFunc(c.ports(s), func(p resource) bool { return p.ID == ip.Port }) {
		ip.Port = ""
	}
}

// createFloatingIP gives a host's public address, or its only one.
func (c *cloud) createFloatingIP(s *emulator.State, _ *emulator.Request, ip *resource) refusal {
	ports := c.ports(s)
	i := slices.IndexFunc(ports, func(p resource) bool { return p.ID == ip.Port })
	if i < 0 || ip.FloatingNetwork != externalID {
		return refusal{http.StatusNotFound, "no such port or external network"}
	}
	host, port := s.Front, ports[i]
	if server := s.Server(port.Device); server != nil {
		host = server.Host
	}
	ip.FloatingIP = cmp.Or(host.Public, host.Private)
	routed := port.Network == networkID || slices.ContainsFunc(ports, func(p resource) bool { return p.Network == port.Network && p.Owner == routerInterface })
	return cmp.Or(refusal{http.StatusNotFound, "the external network is not reachable from the subnet"}.If(!routed), inUse("the port").If(c.floatingIPOf(ip.Port) != nil))
}

func securityGroups(s *emulator.State) []resource {
	tcp := func(port int, from string) resource {
		return resource{Direction: "ingress", EtherType: "IPv4", Protocol: "tcp", First: port, Last: port, Prefix: from}
	}
	// None of these lets the balancer in, though each looks as if it might.
	rules := []resource{
		{Direction: "egress", EtherType: "IPv4"},
		{Direction: "ingress", EtherType: "IPv4", RemoteGroup: groupID},
		tcp(22, "0.0.0.0/0"),
		tcp(emulator.MemberPort, s.Front.Private.String()+"/32"),
	}
	if s.Rule {
		rules = append(rules, tcp(emulator.MemberPort, s.Subnet().String()))
	}
	return []resource{{thing: thing{groupID, emulator.Firewall}, Rules: rules}}
}

func (c *cloud) completeGroup(_ *emulator.State, group *resource) {
	for _, rule := range c.made["security-group-rules"] {
		if rule.Group == group.ID {
			group.Rules = append(group.Rules, *rule)
		}
	}
}

func (c *cloud) createGroup(s *emulator.State, _ *emulator.Request, group *resource) refusal {
	for _, family := range []string{"IPv4", "IPv6"} {
		c.add(s, "security-group-rules", &resource{Group: group.ID, Direction: "egress", EtherType: family})
	}
	return refusal{}
}

func (c *cloud) removeGroup(s *emulator.State, _ *emulator.Request, group *resource) refusal {
	if slices.ContainsFunc(c.ports(s), func(p resource) bool { return slices.Contains(p.Groups, group.ID) }) {
		return inUse("the security group")
	}
	c.drop("security-group-rules", func(rule *resource) bool { return rule.Group == group.ID })
	return refusal{}
}

func (r resource) opening() string {
	ports := fmt.Sprint(r.First)
	if r.Last != r.First {
		ports += fmt.Sprint("-", r.Last)
	}
	return fmt.Sprintf("%s %s from %s", cmp.Or(r.Protocol, "everything"), ports, cmp.Or(r.Prefix, r.RemoteGroup, "0.0.0.0/0"))
}

func (c *cloud) createRule(_ *emulator.State, _ *emulator.Request, rule *resource) refusal {
	prefix, _ := netip.ParsePrefix(rule.Prefix)
	twin := c.find("security-group-rules", func(r *resource) bool {
		return r.Group == rule.Group && r.Direction == rule.Direction && r.opening() == rule.opening()
	})
	return cmp.Or(
		refusal{http.StatusNotFound, "no such security group"}.If(c.byID("security-groups", rule.Group) == nil),
		refusal{http.StatusBadRequest, "the prefix is not of the ethertype"}.If(rule.Prefix != "" && prefix.Addr().Is4() != (rule.EtherType == "IPv4")),
		refusal{http.StatusConflict, "the rule exists already"}.If(twin != nil))
}

// openPorts leaves out what only the server's own subnet or group can reach.
func (c *cloud) openPorts(s *emulator.State) (open []string) {
	for _, group := range c.all(s, kind{path: "security-groups", given: securityGroups, complete: c.completeGroup}) {
		for _, port := range c.serverPorts(s) {
			inside := cmp.Or(c.byID("subnets", port.FixedIPs[0].Subnet), &subnets(s)[0]).CIDR
			for _, rule := range group.Rules {
				if slices.Contains(port.Groups, group.ID) && rule.Direction == "ingress" && rule.RemoteGroup != group.ID && rule.Prefix != inside {
					open = append(open, "server: "+rule.opening())
				}
			}
		}
	}
	return open
}
