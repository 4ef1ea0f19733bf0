package hetzner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/pawl/pawl/services/cloud/internal/fleet"
)

// rules admit nothing for the nodes themselves: a firewall does not filter the private network.
func (p *project) rules() (rules []hcloud.FirewallRule) {
	for _, port := range []int{fleet.SSHPort, fleet.APIPort} {
		rule := hcloud.FirewallRule{Direction: hcloud.FirewallRuleDirectionIn, Protocol: hcloud.FirewallRuleProtocolTCP, Port: new(strconv.Itoa(port))}
		for _, source := range p.cloud.Create.Sources() {
			rule.SourceIPs = append(rule.SourceIPs, ipNet(source))
		}
		rules = append(rules, rule)
	}
	return rules
}

// openings words the inbound rules, one source at a time.
func openings(rules []hcloud.FirewallRule) (all []string) {
	for _, r := range rules {
		for _, source := range r.SourceIPs {
			all = append(all, fmt.Sprintf("%s from %s", strings.TrimSpace(string(r.Protocol)+" "+*cmp.Or(r.Port, new(""))), &source))
		}
	}
	return all
}

func (s *survey) surveyFirewall(ctx context.Context) error {
	if len(s.settings.Firewalls) > 0 {
		s.NoteNamedFirewalls(s.settings.Firewalls)
		return nil
	}
	firewall, err := s.ownFirewall(ctx)
	if err != nil {
		return err
	}
	want := s.rules()
	if firewall == nil {
		firewall = &hcloud.Firewall{Name: s.owner.Name, Rules: want}
		s.Add(func(ctx context.Context) error {
			_, _, err := s.api.Firewall.Create(ctx, hcloud.FirewallCreateOpts{Name: s.owner.Name, Labels: s.owner.Labels(), Rules: want})
			return err
		}, "create firewall %s, which admits SSH and the API from %s", s.owner.Name, strings.Join(s.cloud.Create.Allow, " and "))
	}
	if change := fleet.RuleChange(openings(firewall.Rules), openings(want)); change != "" {
		s.Add(func(ctx context.Context) error {
			// Rules for what goes out are the operator's.
			outbound := slices.DeleteFunc(firewall.Rules, func(r hcloud.FirewallRule) bool { return r.Direction == hcloud.FirewallRuleDirectionIn })
			actions, _, err := s.api.Firewall.SetRules(ctx, firewall, hcloud.FirewallSetRulesOpts{Rules: append(want, outbound...)})
			return s.finish(ctx, err, actions...)
		}, "have firewall %s %s", firewall.Name, change)
	}
	for _, server := range s.Servers {
		id := parseID(server.ID)
		if !slices.ContainsFunc(firewall.AppliedTo, func(r hcloud.FirewallResource) bool { return r.Server != nil && r.Server.ID == id }) {
			s.Add(func(ctx context.Context) error {
				actions, _, err := s.api.Firewall.ApplyResources(ctx, firewall, []hcloud.FirewallResource{{Type: hcloud.FirewallResourceTypeServer, Server: &hcloud.FirewallResourceServer{ID: id}}})
				return s.finish(ctx, err, actions...)
			}, "put %s behind firewall %s", server.Name, firewall.Name)
		}
	}
	return nil
}
