package openstack

import (
	"cmp"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/pawl/pawl/integration/internal/emulator"
)

func provisioning(s *emulator.State) string {
	if s.Changing() {
		return "PENDING_UPDATE"
	} else if s.Broken {
		return "ERROR"
	}
	return "ACTIVE"
}

// octavia takes the providers amphora, which is its default, ovn, and any other as one that can do neither's tricks.
func (c *cloud) octavia() []kind {
	const v2 = "/load-balancer/v2.0/lbaas/"
	changing := func(handle emulator.Handler) emulator.Handler {
		return mutable(func(s *emulator.State, r *emulator.Request) (int, any) {
			defer s.BeginChange()
			return handle(s, r)
		})
	}
	return []kind{
		{
			path: v2 + "loadbalancers", guard: changing, given: balancers, create: c.createBalancer, remove: c.removeBalancer,
			complete: func(s *emulator.State, lb *resource) { lb.Provisioning = provisioning(s) },
		},
		{
			path: v2 + "listeners", guard: changing, given: listeners, create: c.createListener,
			complete: func(_ *emulator.State, l *resource) { l.Balancers = []thing{{ID: l.Balancer}} },
		},
		{path: v2 + "pools", guard: changing, create: c.createPool},
		{path: v2 + "healthmonitors", guard: changing, create: func(_ *emulator.State, _ *emulator.Request, monitor *resource) refusal {
			pool := c.byID("pools", monitor.Pool)
			if pool != nil {
				pool.Monitor, monitor.Balancer = monitor.ID, pool.Balancer
			}
			return refusal{http.StatusNotFound, "no such pool"}.If(pool == nil)
		}},
	}
}

func balancers(s *emulator.State) []resource {
	if s.Razed {
		return nil
	}
	return []resource{{thing: thing{balancerID, emulator.Balancer}, Up: true, Provider: "amphora", VIP: s.Front.Private, VIPPort: vipPortID, VIPSubnet: subnetID}}
}

func listeners(s *emulator.State) []resource {
	return []resource{{thing: thing{listenerID, emulator.Balancer}, Up: true, Balancer: balancerID, Protocol: "TCP", ListenPort: s.Port, DefaultPool: poolID}}
}

// createBalancer gives it the project's one address for a balancer, whose members it then shares.
func (c *cloud) createBalancer(s *emulator.State, _ *emulator.Request, lb *resource) refusal {
	if lb.VIPSubnet != subnetID && c.byID("subnets", lb.VIPSubnet) == nil {
		return refusal{http.StatusBadRequest, "no such subnet"}
	}
	lb.Provider, lb.VIP = cmp.Or(lb.Provider, "amphora"), s.Front.Private
	lb.VIPPort = c.add(s, "ports", &resource{Network: c.networkOfSubnet(lb.VIPSubnet), Device: lb.ID, Owner: "Octavia"})
	return refusal{}
}

func (c *cloud) removeBalancer(_ *emulator.State, r *emulator.Request, lb *resource) refusal {
	isPart := func(part *resource) bool { return part.Balancer == lb.ID || part.Device == lb.ID }
	if r.FormValue("cascade") != "true" && c.find("listeners", isPart) != nil {
		return refusal{http.StatusBadRequest, "the load balancer has children"}
	}
	for _, plural := range []string{"listeners", "pools", "healthmonitors", "ports"} {
		c.drop(plural, isPart)
	}
	return refusal{}
}

func unsupported(what string) refusal {
	return refusal{http.StatusNotImplemented, "the provider does not support " + what}
}

func (c *cloud) createListener(_ *emulator.State, _ *emulator.Request, l *resource) refusal {
	lb := c.byID("loadbalancers", l.Balancer)
	if lb == nil {
		return refusal{http.StatusNotFound, "no such load balancer"}
	}
	otherFamily := slices.ContainsFunc(l.Allowed, func(cidr string) bool { return strings.Contains(cidr, ":") })
	return cmp.Or(unsupported("allowed_cidrs").If(l.Allowed != nil && lb.Provider != "amphora"), refusal{http.StatusBadRequest, "a range is not of the VIP's family"}.If(otherFamily))
}

func (c *cloud) createPool(_ *emulator.State, _ *emulator.Request, pool *resource) refusal {
	l := c.byID("listeners", pool.Listener)
	switch {
	case l == nil:
		return refusal{http.StatusNotFound, "no such listener"}
	case (c.byID("loadbalancers", l.Balancer).Provider == "ovn") != (pool.Method == "SOURCE_IP_PORT"):
		return unsupported(pool.Method)
	}
	l.DefaultPool, pool.Balancer = pool.ID, l.Balancer
	return refusal{}
}

// openListeners leaves out OVN's, which keep each client's address for the members' security groups to judge.
func (c *cloud) openListeners() (open []string) {
	for _, l := range c.made["listeners"] {
		lb, sources := c.byID("loadbalancers", l.Balancer), l.Allowed
		if len(sources) == 0 {
			sources = []string{"0.0.0.0/0"}
		}
		for _, source := range sources {
			if lb.Provider != "ovn" && source != cmp.Or(c.byID("subnets", lb.VIPSubnet), &resource{}).CIDR {
				open = append(open, fmt.Sprintf("balancer: tcp %d from %s", l.ListenPort, source))
			}
		}
	}
	return open
}

type member struct {
	thing
	Address      netip.Addr `json:"address"`
	Port         uint16     `json:"protocol_port"`
	Subnet       string     `json:"subnet_id"`
	Provisioning string     `json:"provisioning_status"`
	Operating    string     `json:"operating_status"`
}

func showMember(m emulator.Member) member {
	shown := member{thing{m.ID, m.Name}, m.Address.Addr(), m.Address.Port(), subnetID, "ACTIVE", "ERROR"}
	if m.Healthy {
		shown.Operating = "ONLINE"
	}
	return shown
}

func listMembers(s *emulator.State, r *emulator.Request) (int, any) {
	var found []member
	for _, m := range s.Members {
		found = append(found, showMember(m))
	}
	return list(s, r, "members", found...)
}

// mutable refuses a change while another is under way.
func mutable(handle emulator.Handler) emulator.Handler {
	return func(s *emulator.State, r *emulator.Request) (int, any) {
		whole := strings.Contains(r.URL.Path, "/loadbalancers") && r.Method != http.MethodPut
		if s.Changing() || s.Broken && !whole {
			return refuse(http.StatusConflict, "the load balancer is immutable while it is "+provisioning(s))
		}
		return handle(s, r)
	}
}

func (c *cloud) createMember(s *emulator.State, r *emulator.Request) (int, any) {
	var body struct{ Member member }
	err := r.Decode(&body)
	want := body.Member
	address := netip.AddrPortFrom(want.Address, want.Port)
	switch {
	case err != nil || !address.IsValid() || want.Subnet != "" && want.Subnet != subnetID && c.byID("subnets", want.Subnet) == nil:
		return refuse(http.StatusBadRequest, "the member has no valid address or subnet")
	case slices.ContainsFunc(s.Members, func(m emulator.Member) bool { return m.Address == address }):
		return refuse(http.StatusConflict, "the pool has a member with that address and port")
	}
	created := showMember(s.AddMember(emulator.Member{Name: want.Name, Address: address, Filtered: true}))
	created.Provisioning, created.Operating = "PENDING_CREATE", "OFFLINE"
	return one(http.StatusCreated, "member", created)
}

func deleteMember(s *emulator.State, r *emulator.Request) (int, any) {
	if !s.RemoveMembers(func(m emulator.Member) bool { return m.ID == r.PathValue("id") }) {
		return refuse(http.StatusNotFound, "no such member")
	}
	return http.StatusNoContent, nil
}
