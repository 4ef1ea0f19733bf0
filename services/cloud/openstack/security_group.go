package openstack

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/security/groups"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/security/rules"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"

	"github.com/pawl/pawl/services/cloud/internal/fleet"
)

// Kubernetes' range for the ports of Services, to which their load balancers send.
const firstNodePort, lastNodePort = 30000, 32767

// An opening is what an inbound rule admits. It has either a prefix or a group.
type opening struct {
	protocol    string
	first, last int
	prefix      string
	group       string
}

func openingOf(r rules.SecGroupRule) opening {
	o := opening{strings.ToLower(r.Protocol), r.PortRangeMin, r.PortRangeMax, r.RemoteIPPrefix, cmp.Or(r.RemoteGroupID, r.RemoteAddressGroupID)}
	// Neutron may store the whole of a family as no prefix.
	if o.prefix+o.group == "" {
		o.prefix = map[string]string{"IPv4": "0.0.0.0/0", "IPv6": "::/0"}[r.EtherType]
	}
	return o
}

func (o opening) String() string {
	what := cmp.Or(o.protocol, "everything")
	switch {
	case o.first != o.last:
		what += fmt.Sprintf(" %d-%d", o.first, o.last)
	case o.first != 0:
		what += fmt.Sprint(" ", o.first)
	}
	return what + " from " + cmp.Or(o.prefix, "group "+o.group)
}

// openings are those that the group is to have. A balancer's requests, and its health checks, come from the subnet.
func (s *survey) openings(group string) []opening {
	tcp := func(port int, from string) opening {
		return opening{protocol: "tcp", first: port, last: port, prefix: from}
	}
	all := []opening{{group: group}, tcp(fleet.APIPort, s.subnet.CIDR)}
	for _, source := range s.cloud.Create.Sources() {
		all = append(all, tcp(fleet.SSHPort, source.String()), tcp(fleet.APIPort, source.String()))
	}
	if s.balancer.Provider == ovn {
		for _, source := range s.outward {
			all = append(all, tcp(fleet.APIPort, source.String()))
		}
	}
	if s.cloud.OwnNetwork() { // another may be shared with strangers
		all = append(all, opening{"tcp", firstNodePort, lastNodePort, s.subnet.CIDR, ""}, opening{"udp", firstNodePort, lastNodePort, s.subnet.CIDR, ""})
	}
	slices.SortFunc(all, func(a, b opening) int { return cmp.Compare(a.String(), b.String()) })
	return slices.Compact(all)
}

func (s *survey) surveySecurityGroup(ctx context.Context) error {
	if len(s.settings.SecurityGroups) > 0 {
		s.NoteNamedFirewalls(s.settings.SecurityGroups)
		return nil
	}
	if s.balancer.Provider == ovn {
		s.Note("OVN keeps each client's address, so a Service's load balancer is reached from outside only once a security group of your own admits its node port")
	}
	found, err := s.ownSecurityGroups(ctx, s.session)
	if err != nil {
		return err
	}
	if len(found) == 0 {
		s.Add(func(ctx context.Context) error {
			return groups.Create(ctx, s.neutron, groups.CreateOpts{Name: s.owner.Name, Description: s.owner.Mark()}).Err
		}, "create security group %s, which admits SSH and the API from %s", s.owner.Name, strings.Join(s.cloud.Create.Allow, " and "))
		return nil
	}
	group := found[0]
	for _, twin := range found[1:] {
		if !slices.ContainsFunc(s.ports, func(p port) bool { return slices.Contains(p.Groups, twin.ID) }) {
			s.Add(unlessGone(groups.Delete, s.neutron, twin.ID), "delete security group %s, which was made twice", twin.ID)
		}
	}
	s.surveyRules(group)
	for _, server := range s.Servers {
		for _, p := range s.ports {
			if p.Device == server.ID && !slices.Contains(p.Groups, group.ID) {
				s.Add(func(ctx context.Context) error {
					return ports.Update(ctx, s.neutron, p.ID, ports.UpdateOpts{SecurityGroups: new(append(p.Groups, group.ID))}).Err
				}, "put %s in security group %s", server.Name, group.Name)
			}
		}
	}
	return nil
}

// surveyRules adds before it deletes, so that a changed range locks nobody out in between. Rules for what goes out are the operator's.
func (s *survey) surveyRules(group groups.SecGroup) {
	const forNodes = "a node's outward address"
	want := s.openings(group.ID)
	inbound := slices.DeleteFunc(group.Rules, func(r rules.SecGroupRule) bool { return r.Direction != string(rules.DirIngress) })
	for _, o := range want {
		if slices.ContainsFunc(inbound, func(r rules.SecGroupRule) bool { return openingOf(r) == o }) {
			continue
		}
		opts := rules.CreateOpts{
			SecGroupID: group.ID, Direction: rules.DirIngress, EtherType: rules.EtherType4,
			Protocol: rules.RuleProtocol(o.protocol), PortRangeMin: o.first, PortRangeMax: o.last, RemoteIPPrefix: o.prefix, RemoteGroupID: o.group,
		}
		if strings.Contains(o.prefix, ":") {
			opts.EtherType = rules.EtherType6
		}
		if slices.ContainsFunc(s.outward, func(p netip.Prefix) bool { return p.String() == o.prefix }) {
			opts.Description = forNodes
		}
		s.Add(func(ctx context.Context) error { return rules.Create(ctx, s.neutron, opts).Err }, "have security group %s admit %s", group.Name, o).Follows = opts.Description != ""
	}
	for _, r := range inbound {
		if !slices.Contains(want, openingOf(r)) {
			s.Add(unlessGone(rules.Delete, s.neutron, r.ID), "have security group %s no longer admit %s", group.Name, openingOf(r)).Follows = r.Description == forNodes
		}
	}
}
