package openstack

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/listeners"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/loadbalancers"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/monitors"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/pools"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/floatingips"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/cloud/internal/fleet"
)

const (
	ovn = "ovn"
	// failed is the status of a balancer that can only be deleted.
	failed = "ERROR"
	// idleTimeout is in milliseconds. Octavia's own, of 50 seconds, would cut watches and kubectl exec.
	idleTimeout = 4 * 60 * 60 * 1000
)

// filters reports whether a provider's listeners can refuse clients. OVN's need not: the members' security group sees each client's address.
func filters(provider string) bool {
	return strings.HasPrefix(provider, "amphora") || provider == "octavia"
}

func methodOf(provider string) pools.LBMethod {
	if provider == ovn {
		return pools.LBMethodSourceIpPort
	}
	return pools.LBMethodRoundRobin
}

// whenIdle makes the Close of a gap from a change to a load balancer, which takes one at a time.
func whenIdle(lb loadbalancers.LoadBalancer, change func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		if strings.HasPrefix(lb.ProvisioningStatus, "PENDING_") {
			return fleet.ErrBusy
		}
		if err := change(ctx); !gophercloud.ResponseCodeIs(err, http.StatusConflict) {
			return err
		}
		return fleet.ErrBusy
	}
}

func (s *survey) findBalancers(ctx context.Context) (err error) {
	if s.settings.LoadBalancer != "" {
		s.balancer, err = s.findBalancer(ctx, s.session)
		return err
	}
	found, err := s.ownBalancers(ctx, s.session)
	s.balancer, s.twins = append(found, loadbalancers.LoadBalancer{Name: s.owner.Name, Provider: s.settings.BalancerProvider})[0], found[min(1, len(found)):]
	return err
}

func (s *survey) surveyBalancer(ctx context.Context) error {
	if !s.cloud.OwnBalancer() {
		return nil
	}
	lb := s.balancer
	if lb.Provider != "" && lb.Provider != ovn && !filters(lb.Provider) && !s.cloud.Create.AllowsAll() {
		s.Note("pawl cannot restrict a load balancer of the provider %s, so anyone who can reach %s can reach the API, whatever cloud.create.allow says", lb.Provider, lb.Name)
	}
	kept := slices.ContainsFunc(s.floating, func(ip floatingips.FloatingIP) bool { return purposeOf(ip) == forAPI })
	switch {
	case lb.ID == "":
		gap := s.Add(s.createBalancer, "create load balancer %s", lb.Name)
		if !kept {
			gap.Of = events.EndpointAnchor
		}
		return nil
	case lb.ProvisioningStatus == failed && len(s.Servers) == 0:
		s.Add(func(ctx context.Context) error {
			return cmp.Or(deleteBalancer(s.octavia, lb)(ctx),
				fleet.Permanent("ask the cloud's operator why, or set another cloud.openstack.balancerProvider; then apply again", "Octavia left %s in ERROR, and it is deleted", lb.ID))
		}, "build load balancer %s", lb.Name).Of = events.EndpointAnchor
		return nil
	case lb.ProvisioningStatus == failed:
		s.Note("load balancer %s is in ERROR, and takes no change until the cloud's operator fails it over", lb.Name)
		return nil
	}
	for _, twin := range s.twins {
		s.Add(deleteBalancer(s.octavia, twin), "delete load balancer %s, which was made twice", twin.ID)
	}
	if err := s.surveyListener(ctx); err != nil {
		return err
	}
	// This comes last, so that nobody can reach the balancer before its listener refuses strangers.
	attached := slices.ContainsFunc(s.floating, func(ip floatingips.FloatingIP) bool { return ip.PortID == lb.VipPortID })
	if routed := s.cloud.OwnNetwork() || s.settings.ExternalNetwork != ""; routed && !attached {
		gap := s.attachFloatingIP(forAPI, "load balancer "+lb.Name, func(context.Context) (string, error) { return lb.VipPortID, nil })
		if !kept {
			gap.Of = events.EndpointAnchor
		}
	}
	return nil
}

func (s *survey) createBalancer(ctx context.Context) error {
	return loadbalancers.Create(ctx, s.octavia, loadbalancers.CreateOpts{
		Name: s.owner.Name, Description: s.owner.Mark(), VipSubnetID: s.subnet.ID, Provider: s.settings.BalancerProvider,
	}).Err
}

func deleteBalancer(octavia *gophercloud.ServiceClient, lb loadbalancers.LoadBalancer) func(context.Context) error {
	return whenIdle(lb, unlessGone(func(ctx context.Context, c *gophercloud.ServiceClient, id string) loadbalancers.DeleteResult {
		return loadbalancers.Delete(ctx, c, id, loadbalancers.DeleteOpts{Cascade: true})
	}, octavia, lb.ID))
}

// clients are those that may reach the API through the balancer: the manifest's, and the nodes. Its address is IPv4.
func (s *survey) clients() (ranges []string) {
	if !filters(s.balancer.Provider) {
		return nil
	}
	for _, prefix := range slices.Concat(s.cloud.Create.Sources(), s.outward) {
		if prefix.Addr().Is4() {
			ranges = append(ranges, prefix.String())
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(append(ranges, s.subnet.CIDR))))
}

func (s *survey) surveyListener(ctx context.Context) error {
	lb, clients := s.balancer, s.clients()
	found, err := s.listenersOf(ctx, lb.ID)
	if err != nil {
		return err
	}
	var listener listeners.Listener
	for _, l := range found {
		if l.ProtocolPort == s.Port && l.Protocol == string(listeners.ProtocolTCP) {
			listener = l
		} else {
			s.Add(whenIdle(lb, unlessGone(listeners.Delete, s.octavia, l.ID)), "delete the listener on port %d of load balancer %s", l.ProtocolPort, lb.Name)
		}
	}
	if listener.ID == "" {
		opts := listeners.CreateOpts{Name: s.owner.Name, LoadbalancerID: lb.ID, Protocol: listeners.ProtocolTCP, ProtocolPort: s.Port, AllowedCIDRs: clients}
		if filters(lb.Provider) {
			opts.TimeoutClientData, opts.TimeoutMemberData = new(idleTimeout), new(idleTimeout)
		}
		s.Add(whenIdle(lb, func(ctx context.Context) error { return listeners.Create(ctx, s.octavia, opts).Err }), "have load balancer %s listen on port %d", lb.Name, s.Port)
		return nil
	}
	if clients != nil {
		live := listener.AllowedCIDRs
		if len(live) == 0 {
			live = []string{"0.0.0.0/0"}
		}
		if change := fleet.RuleChange(live, clients); change != "" {
			s.Add(whenIdle(lb, func(ctx context.Context) error {
				return listeners.Update(ctx, s.octavia, listener.ID, listeners.UpdateOpts{AllowedCIDRs: &clients}).Err
			}), "have load balancer %s %s", lb.Name, change).Follows = true
		}
	}
	return s.surveyPool(ctx, listener)
}

func (s *survey) surveyPool(ctx context.Context, listener listeners.Listener) error {
	lb := s.balancer
	if listener.DefaultPoolID == "" {
		s.Add(whenIdle(lb, func(ctx context.Context) error {
			return pools.Create(ctx, s.octavia, pools.CreateOpts{Name: s.owner.Name, ListenerID: listener.ID, Protocol: pools.ProtocolTCP, LBMethod: methodOf(lb.Provider)}).Err
		}), "give load balancer %s a pool", lb.Name)
		return nil
	}
	pool, err := pools.Get(ctx, s.octavia, listener.DefaultPoolID).Extract()
	if err == nil && pool.MonitorID == "" {
		s.Add(whenIdle(lb, func(ctx context.Context) error {
			return monitors.Create(ctx, s.octavia, monitors.CreateOpts{PoolID: pool.ID, Type: monitors.TypeTCP, Delay: 3, Timeout: 2, MaxRetries: 1, MaxRetriesDown: 2}).Err
		}), "give load balancer %s a health monitor", lb.Name)
	}
	return err
}
