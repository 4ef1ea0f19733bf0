package openstack

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/listeners"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/loadbalancers"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/pools"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/cloud/internal/fleet"
)

// memberPrefix, followed by the server's id, is the name of a member that pawl added. Octavia
// itself knows only the address, which outlives the server.
const memberPrefix = "pawl-"

// A balancer is what Octavia has behind one port.
type balancer struct {
	*session
	loadbalancers.LoadBalancer
	port int
	// listener is zero if there is none on the port.
	listener listeners.Listener
	members  []pools.Member
}

func (p *project) findBalancer(ctx context.Context, s *session) (loadbalancers.LoadBalancer, error) {
	if p.cloud.OwnBalancer() {
		found, err := p.ownBalancers(ctx, s)
		return oldest("load balancer", p.owner.Name, found, err)
	}
	id, name := idOrName(p.settings.LoadBalancer)
	found, err := listAll(ctx, loadbalancers.List(s.octavia, loadbalancers.ListOpts{ID: id, Name: name}), loadbalancers.ExtractLoadBalancers)
	if err != nil {
		return loadbalancers.LoadBalancer{}, err
	}
	return exactlyOne("load balancer", p.settings.LoadBalancer, found, func(lb loadbalancers.LoadBalancer) (string, string) { return lb.ID, lb.Name })
}

func (p *project) readBalancer(ctx context.Context, port int) (*balancer, error) {
	s, err := p.login(ctx)
	if err != nil {
		return nil, err
	}
	b := &balancer{session: s, port: port}
	b.LoadBalancer, err = p.findBalancer(ctx, s)
	if err != nil {
		return nil, err
	}
	listening, err := s.listenersOf(ctx, b.ID)
	if i := slices.IndexFunc(listening, func(l listeners.Listener) bool { return l.ProtocolPort == port && l.Protocol != "UDP" }); i >= 0 {
		b.listener = listening[i]
	}
	if b.listener.DefaultPoolID != "" {
		b.members, err = listAll(ctx, pools.ListMembers(s.octavia, b.listener.DefaultPoolID, nil), pools.ExtractMembers)
	}
	return b, err
}

// listenersOf does not rely on the filter, which an Octavia can be set to ignore.
func (s *session) listenersOf(ctx context.Context, balancer string) ([]listeners.Listener, error) {
	found, err := listAll(ctx, listeners.List(s.octavia, listeners.ListOpts{LoadbalancerID: balancer}), listeners.ExtractListeners)
	return slices.DeleteFunc(found, func(l listeners.Listener) bool {
		return !slices.Contains(l.Loadbalancers, listeners.LoadBalancerID{ID: balancer})
	}), err
}

func (p *project) Balancer(ctx context.Context, port int, servers []fleet.Server) (*events.Balancer, error) {
	b, err := p.readBalancer(ctx, port)
	if err != nil {
		return nil, err
	}
	seen := &events.Balancer{Findings: b.check()}
	seen.Address, err = b.address(ctx)
	if err != nil {
		return nil, err
	}
	if b.Provider == ovn && !p.cloud.OwnBalancer() {
		seen.Findings = append(seen.Findings, events.Finding{
			Saw: "load balancer " + b.Name + " is OVN's, which keeps each client's address",
			Fix: "have the members' security group admit TCP port 6443 from every client, the nodes' floating IPs and their router's address among them",
		})
	}
	checker := newSecurityGroupChecker(b)
	for _, m := range b.members {
		member := events.Backend{Server: serverOf(m), Address: m.Address, Health: events.Check{OK: true}}
		if at := fleet.Candidates(events.Sought{Addresses: []string{m.Address}}, servers); member.Server == "" && len(at) == 1 {
			member.Server = at[0].ID
		}
		if m.OperatingStatus != "ONLINE" {
			member.Health = events.Check{Saw: "its operating status is " + m.OperatingStatus}
			findings, err := checker.check(ctx, member.Server, m)
			// A tenant may be unable to read a provider's subnet, and a failed diagnosis must
			// not fail the observation.
			if err != nil && !gophercloud.ResponseCodeIs(err, http.StatusForbidden) && !gophercloud.ResponseCodeIs(err, http.StatusNotFound) {
				return nil, err
			}
			seen.Findings = append(seen.Findings, findings...)
		}
		seen.Members = append(seen.Members, member)
	}
	return seen, nil
}

func (b *balancer) address(ctx context.Context) (string, error) {
	floating, err := b.floatingIPsOf(ctx, b.VipPortID)
	if len(floating) > 0 {
		return floating[0].FloatingIP, nil
	}
	return b.VipAddress, err
}

// serverOf is empty for a member that pawl did not add.
func serverOf(m pools.Member) string {
	if id, ok := strings.CutPrefix(m.Name, memberPrefix); ok && uuidPattern.MatchString(id) {
		return id
	}
	return ""
}
