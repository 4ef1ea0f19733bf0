package hetzner

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/cloud/internal/fleet"
)

func (p *project) loadBalancer(ctx context.Context) (*hcloud.LoadBalancer, error) {
	if p.cloud.OwnBalancer() {
		return required(p.ownBalancer(ctx))("load balancer", p.owner.Name)
	}
	return getByName(ctx, "load balancer", p.settings.LoadBalancer, p.api.LoadBalancer.Get)
}

func (p *project) Balancer(ctx context.Context, port int, servers []fleet.Server) (*events.Balancer, error) {
	lb, err := p.loadBalancer(ctx)
	if err != nil {
		return nil, err
	}
	b := &events.Balancer{Findings: checkService(lb, port)}
	b.Address, err = p.addressOf(ctx, lb)
	if err != nil {
		return nil, err
	}
	for _, target := range targets(lb) {
		member := backend(target)
		member.Health = health(target, port)
		if i := slices.IndexFunc(servers, func(s fleet.Server) bool { return s.ID == member.Server }); i >= 0 {
			member.Address = servers[i].PrivateAddress
		}
		b.Members = append(b.Members, member)
		// Firewalls do not filter a private network.
		if !member.Health.OK && target.Server != nil && !target.UsePrivateIP {
			findings, err := p.checkFirewalls(ctx, lb, target.Server.Server.ID)
			if err != nil {
				return nil, err
			}
			b.Findings = append(b.Findings, findings...)
		}
	}
	return b, nil
}

func (p *project) addressOf(ctx context.Context, lb *hcloud.LoadBalancer) (string, error) {
	if lb.PublicNet.Enabled && lb.PublicNet.IPv4.IP != nil {
		return lb.PublicNet.IPv4.IP.String(), nil
	}
	network, err := p.privateNetwork(ctx)
	for _, private := range lb.PrivateNet {
		if network == nil || private.Network.ID == network.ID {
			return private.IP.String(), err
		}
	}
	return "", err
}

// targets returns the balancer's targets, with each label selector replaced by the servers
// that it selects.
func targets(lb *hcloud.LoadBalancer) (all []hcloud.LoadBalancerTarget) {
	for _, target := range lb.Targets {
		if target.Type == hcloud.LoadBalancerTargetTypeLabelSelector {
			all = append(all, target.Targets...)
		} else {
			all = append(all, target)
		}
	}
	return all
}

func backend(target hcloud.LoadBalancerTarget) (b events.Backend) {
	if target.Server != nil {
		b.Server = strconv.FormatInt(target.Server.Server.ID, 10)
	} else if target.IP != nil {
		b.Address = target.IP.IP
	}
	return b
}

func health(target hcloud.LoadBalancerTarget, port int) events.Check {
	for _, h := range target.HealthStatus {
		switch {
		case h.ListenPort != port:
		case h.Status == hcloud.LoadBalancerTargetHealthStatusStatusHealthy:
			return events.Check{OK: true}
		case h.Detail != nil:
			return events.Check{Saw: fmt.Sprintf("%s (%s)", h.Status, *h.Detail)}
		default:
			return events.Check{Saw: string(h.Status)}
		}
	}
	return events.Check{Saw: fmt.Sprintf("not checked for port %d", port)}
}

// Reconcile leaves alone the targets that come from a label selector, since pawl
// does not own the selector.
func (p *project) Reconcile(ctx context.Context, want fleet.Members) (string, error) {
	lb, err := p.loadBalancer(ctx)
	if err != nil {
		return "", err
	}
	for _, member := range want.Add {
		if !slices.ContainsFunc(targets(lb), func(t hcloud.LoadBalancerTarget) bool { return matchesBackend(t, member) }) {
			action, _, err := p.addTarget(ctx, lb, member)
			if hcloud.IsError(err, hcloud.ErrorCodeIPNotOwned, "ip_not_in_vswitch_subnet") {
				continue // the host is at another provider, and not one of the account's dedicated servers
			}
			return p.awaitAction(ctx, action, err)
		}
	}
	for _, target := range lb.Targets {
		same := func(member events.Backend) bool { return matchesBackend(target, member) }
		if slices.ContainsFunc(want.Remove, same) && !slices.ContainsFunc(want.Add, same) {
			action, _, err := p.removeTarget(ctx, lb, target)
			return p.awaitAction(ctx, action, err)
		}
	}
	return "", nil
}

func matchesBackend(target hcloud.LoadBalancerTarget, member events.Backend) bool {
	b := backend(target)
	sameServer := b.Server != "" && b.Server == member.Server
	sameAddress := b.Address != "" && b.Address == member.Address
	return sameServer || sameAddress
}

// awaitAction waits for a change to finish. A change that conflicted with another is left to
// the next poll.
func (p *project) awaitAction(ctx context.Context, action *hcloud.Action, err error) (string, error) {
	if err == nil {
		err = p.api.Action.WaitFor(ctx, action)
	}
	if errors.As(err, new(hcloud.ActionError)) {
		err = fleet.Permanent("see the load balancer in Hetzner's console", "%s failed: %v", action.Command, err)
	}
	if hcloud.IsError(err, hcloud.ErrorCodeLocked, hcloud.ErrorCodeConflict, hcloud.ErrorCodeTargetAlreadyDefined, hcloud.ErrorCodeNotFound) {
		err = nil
	}
	return "the load balancer to change its targets", err
}

func (p *project) addTarget(ctx context.Context, lb *hcloud.LoadBalancer, member events.Backend) (*hcloud.Action, *hcloud.Response, error) {
	if member.Server == "" {
		ip := net.ParseIP(member.Address)
		return p.api.LoadBalancer.AddIPTarget(ctx, lb, hcloud.LoadBalancerAddIPTargetOpts{IP: ip})
	}
	server, _, err := p.api.Server.GetByID(ctx, parseID(member.Server))
	if err == nil && server == nil {
		err = fleet.Permanent("apply again", "server %s is gone, and cannot join the load balancer", member.Server)
	}
	if err != nil {
		return nil, nil, err
	}
	private := slices.ContainsFunc(lb.PrivateNet, func(n hcloud.LoadBalancerPrivateNet) bool { return server.PrivateNetFor(n.Network) != nil })
	return p.api.LoadBalancer.AddServerTarget(ctx, lb, hcloud.LoadBalancerAddServerTargetOpts{Server: server, UsePrivateIP: &private})
}

func (p *project) removeTarget(ctx context.Context, lb *hcloud.LoadBalancer, target hcloud.LoadBalancerTarget) (*hcloud.Action, *hcloud.Response, error) {
	if target.Server == nil {
		return p.api.LoadBalancer.RemoveIPTarget(ctx, lb, net.ParseIP(target.IP.IP))
	}
	return p.api.LoadBalancer.RemoveServerTarget(ctx, lb, target.Server.Server)
}
