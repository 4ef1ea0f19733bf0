package hetzner

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/cloud/internal/fleet"
)

// checkService finds what keeps a balancer from passing a port through to the API servers.
func checkService(lb *hcloud.LoadBalancer, port int) (findings []events.Finding) {
	wrong := func(format string, args ...any) {
		findings = append(findings, events.Finding{
			Saw: "load balancer " + lb.Name + " " + fmt.Sprintf(format, args...),
			Fix: fmt.Sprintf("give it a TCP service from port %d to port %d, checked on that port and without the PROXY protocol", port, fleet.APIPort),
		})
	}
	i := slices.IndexFunc(lb.Services, func(s hcloud.LoadBalancerService) bool { return s.ListenPort == port })
	if i < 0 {
		wrong("has no service on port %d", port)
		return findings
	}
	service := lb.Services[i]
	if service.Protocol != hcloud.LoadBalancerServiceProtocolTCP {
		wrong("speaks %s on port %d", service.Protocol, port)
	}
	if service.DestinationPort != fleet.APIPort {
		wrong("sends port %d to port %d", port, service.DestinationPort)
	}
	if service.HealthCheck.Port != fleet.APIPort {
		wrong("checks health on port %d", service.HealthCheck.Port)
	}
	if service.Proxyprotocol {
		wrong("uses the PROXY protocol on port %d", port)
	}
	return findings
}

// checkFirewalls finds whether a server's firewalls keep the balancer from its public address.
func (p *project) checkFirewalls(ctx context.Context, lb *hcloud.LoadBalancer, id int64) ([]events.Finding, error) {
	server, _, err := p.api.Server.GetByID(ctx, id)
	if server == nil {
		return nil, err
	}
	source := lb.PublicNet.IPv4.IP
	var names []string
	for _, applied := range server.PublicNet.Firewalls {
		firewall, _, err := p.api.Firewall.GetByID(ctx, applied.Firewall.ID)
		if firewall == nil || slices.ContainsFunc(firewall.Rules, func(r hcloud.FirewallRule) bool { return allowsAPIPort(r, source) }) {
			return nil, err
		}
		names = append(names, firewall.Name)
	}
	if len(names) == 0 {
		return nil, nil
	}
	return []events.Finding{{
		Saw: fmt.Sprintf("no rule of firewall %s lets load balancer %s reach TCP port %d", strings.Join(names, " or "), lb.Name, fleet.APIPort),
		Fix: fmt.Sprintf("hcloud firewall add-rule %s --direction in --protocol tcp --port %d --source-ips %s/32", names[0], fleet.APIPort, source),
	}}, nil
}

func allowsAPIPort(rule hcloud.FirewallRule, source net.IP) bool {
	inboundTCP := rule.Direction == hcloud.FirewallRuleDirectionIn && rule.Protocol == hcloud.FirewallRuleProtocolTCP
	coversAPIPort := rule.Port == nil || includesPort(*rule.Port, fleet.APIPort)
	return inboundTCP && coversAPIPort &&
		slices.ContainsFunc(rule.SourceIPs, func(n net.IPNet) bool { return n.Contains(source) })
}

// includesPort reports whether a rule's ports include the port. They are written as "any",
// "6443" or "6000-7000".
func includesPort(ports string, port int) bool {
	first, last, isRange := strings.Cut(ports, "-")
	if !isRange {
		return ports == "any" || ports == strconv.Itoa(port)
	}
	return parseID(first) <= int64(port) && int64(port) <= parseID(last)
}
