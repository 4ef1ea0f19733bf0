package hetzner

import (
	"cmp"
	"fmt"
	"net/http"
	"net/netip"
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"

	"github.com/pawl/pawl/integration/internal/emulator"
)

func firewall(s *emulator.State) []schema.Firewall {
	rules := []schema.FirewallRule{{Direction: "in", Protocol: "tcp", Port: new("22"), SourceIPs: []string{"0.0.0.0/0", "::/0"}}}
	if s.Rule {
		rules = append(rules, schema.FirewallRule{Direction: "in", Protocol: "tcp", Port: new("6443"), SourceIPs: []string{front(s).String() + "/32"}})
	}
	return []schema.Firewall{{ID: firewallID, Name: emulator.Firewall, Rules: rules}}
}

func firewallsOf(server emulator.Server) []string {
	if server.Type == "" {
		return []string{text(firewallID)}
	}
	return server.Firewalls
}

func completeFirewall(s *emulator.State, f *schema.Firewall) {
	for _, server := range s.Servers {
		if slices.Contains(firewallsOf(server), text(f.ID)) {
			f.AppliedTo = append(f.AppliedTo, schema.FirewallResource{Type: "server", Server: &schema.FirewallResourceServer{ID: number(server.ID)}})
		}
	}
}

// readRules also serves a request that has only those.
func readRules(_ *emulator.State, r *emulator.Request, f *schema.Firewall) string {
	f.Rules = nil
	if err := r.Decode(f); err != nil {
		return err.Error()
	}
	for _, rule := range f.Rules {
		for _, source := range rule.SourceIPs {
			if prefix, err := netip.ParsePrefix(source); err != nil || prefix != prefix.Masked() {
				return source + " is not the start of a network"
			}
		}
	}
	return ""
}

func (c *cloud) routeFirewalls(routes map[string]emulator.Handler) {
	actions := schema.ActionListResponse{Actions: []schema.Action{action(6, "set_firewall_rules", false)}}
	routes["POST /v1/firewalls"] = c.firewalls.create(readRules, func(f schema.Firewall) any { return schema.FirewallCreateResponse{Firewall: f} })
	routes["POST /v1/firewalls/{id}/actions/set_rules"] = c.firewalls.with(func(s *emulator.State, r *emulator.Request, f *schema.Firewall) (int, any) {
		if reason := readRules(s, r, f); reason != "" {
			return invalid(reason)
		}
		return http.StatusCreated, actions
	})
	routes["POST /v1/firewalls/{id}/actions/apply_to_resources"] = c.firewalls.with(func(s *emulator.State, r *emulator.Request, f *schema.Firewall) (int, any) {
		var want schema.FirewallActionApplyToResourcesRequest
		if err := r.Decode(&want); err != nil || len(want.ApplyTo) != 1 || want.ApplyTo[0].Server == nil {
			return invalid("the emulator takes one server")
		}
		server := s.Server(text(want.ApplyTo[0].Server.ID))
		if server == nil {
			return notFound("server")
		}
		server.Firewalls = append(slices.Clip(server.Firewalls), text(f.ID))
		return http.StatusCreated, actions
	})
}

func (c *cloud) openPorts(s *emulator.State) (open []string) {
	for _, server := range s.Servers {
		if len(firewallsOf(server)) == 0 {
			open = append(open, "server: everything from 0.0.0.0/0")
		}
		for _, id := range firewallsOf(server) {
			for _, rule := range c.firewalls.get(s, number(id)).Rules {
				for _, source := range rule.SourceIPs {
					open = append(open, fmt.Sprintf("server: %s %s from %s", rule.Protocol, *cmp.Or(rule.Port, new("any")), source))
				}
			}
		}
	}
	return open
}
