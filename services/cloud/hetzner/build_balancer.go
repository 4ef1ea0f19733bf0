package hetzner

import (
	"context"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/cloud/internal/fleet"
)

// balancerType is the smallest, which takes 10,000 connections.
const balancerType = "lb11"

func (s *survey) surveyBalancer(ctx context.Context) error {
	if !s.cloud.OwnBalancer() {
		return nil
	}
	if !s.cloud.Create.AllowsAll() {
		s.Note("Hetzner has no firewall for load balancers, so anyone can reach the API on port %d of %s, whatever cloud.create.allow says", s.Port, s.owner.Name)
	}
	lb, err := s.ownBalancer(ctx)
	if err != nil {
		return err
	}
	if lb == nil {
		s.Add(s.createBalancer, "create load balancer %s in %s", s.owner.Name, s.settings.Location).Of = events.EndpointAnchor
		return nil
	}
	network, err := s.networkIfAny(ctx)
	if network != nil && lb.PrivateNetFor(network) == nil {
		s.Add(s.action(func(ctx context.Context) (*hcloud.Action, *hcloud.Response, error) {
			return s.api.LoadBalancer.AttachToNetwork(ctx, lb, hcloud.LoadBalancerAttachToNetworkOpts{Network: network})
		}), "attach load balancer %s to network %s", lb.Name, network.Name)
	}
	broken := checkService(lb, s.Port) != nil
	for _, service := range lb.Services {
		if broken || service.ListenPort != s.Port {
			s.Add(s.action(func(ctx context.Context) (*hcloud.Action, *hcloud.Response, error) {
				return s.api.LoadBalancer.DeleteService(ctx, lb, service.ListenPort)
			}), "delete the service on port %d of load balancer %s", service.ListenPort, lb.Name)
		}
	}
	if broken {
		s.Add(s.action(func(ctx context.Context) (*hcloud.Action, *hcloud.Response, error) {
			return s.api.LoadBalancer.AddService(ctx, lb, s.service())
		}), "have load balancer %s pass port %d to the API servers", lb.Name, s.Port)
	}
	return err
}

// createBalancer leaves its service to the next survey, which mends that too.
func (p *project) createBalancer(ctx context.Context) error {
	network, err := p.privateNetwork(ctx)
	if err != nil {
		return err
	}
	created, _, err := p.api.LoadBalancer.Create(ctx, hcloud.LoadBalancerCreateOpts{
		Name: p.owner.Name, Labels: p.owner.Labels(), Network: network,
		LoadBalancerType: &hcloud.LoadBalancerType{Name: balancerType}, Location: &hcloud.Location{Name: p.settings.Location},
	})
	return p.finish(ctx, err, created.Action)
}

// service is checked as often as Hetzner allows, so that a control plane that restarts soon gets no requests.
func (s *survey) service() hcloud.LoadBalancerAddServiceOpts {
	return hcloud.LoadBalancerAddServiceOpts{
		Protocol: hcloud.LoadBalancerServiceProtocolTCP, ListenPort: &s.Port, DestinationPort: new(fleet.APIPort), Proxyprotocol: new(false),
		HealthCheck: &hcloud.LoadBalancerAddServiceOptsHealthCheck{
			Protocol: hcloud.LoadBalancerServiceProtocolTCP, Port: new(fleet.APIPort), Interval: new(3 * time.Second), Timeout: new(2 * time.Second), Retries: new(2),
		},
	}
}

func (p *project) deleteBalancer(lb *hcloud.LoadBalancer) func(context.Context) error {
	return func(ctx context.Context) error {
		deleted, _, err := p.api.LoadBalancer.DeleteWithResult(ctx, lb)
		if hcloud.IsError(err, hcloud.ErrorCodeNotFound) {
			return nil
		}
		return p.finish(ctx, err, deleted.Action)
	}
}
