package openstack

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/pools"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/cloud/internal/fleet"
)

// Reconcile makes one change at a time, which is all that Octavia takes.
func (p *project) Reconcile(ctx context.Context, want fleet.Members) (string, error) {
	b, err := p.readBalancer(ctx, want.Port)
	if err != nil {
		return "", err
	}
	awaited := "load balancer " + b.Name + " to be ACTIVE"
	if strings.HasPrefix(b.ProvisioningStatus, "PENDING_") {
		return awaited, nil
	}
	want.Add, err = p.withAddresses(ctx, want.Add)
	if err != nil {
		return "", err
	}
	add, remove := b.next(want)
	switch {
	case add == nil && remove == nil && len(want.Add) == 0:
		// A broken balancer is no reason to keep a server that is not behind it.
		return "", nil
	case b.ProvisioningStatus == failed || b.listener.DefaultPoolID == "":
		broken := b.check()[0]
		return "", fleet.Permanent(broken.Fix, "%s", broken.Saw)
	case remove != nil:
		err = pools.DeleteMember(ctx, b.octavia, b.listener.DefaultPoolID, remove.ID).ExtractErr()
		if gophercloud.ResponseCodeIs(err, http.StatusNotFound) {
			err = nil
		}
	case add != nil:
		err = b.add(ctx, *add)
	default:
		return "", b.provisioned(want.Add)
	}
	// Someone else's change got in first.
	if gophercloud.ResponseCodeIs(err, http.StatusConflict) {
		err = nil
	}
	return awaited, err
}

func (p *project) withAddresses(ctx context.Context, members []events.Backend) ([]events.Backend, error) {
	members = slices.Clone(members)
	for i, member := range members {
		if member.Address != "" {
			continue
		}
		s, err := p.Get(ctx, member.Server)
		if err != nil {
			return nil, err
		}
		if s == nil || s.PrivateAddress+s.Address == "" {
			return nil, fleet.Permanent("check cloud.openstack.network", "server %s has no address for the load balancer", member.Server)
		}
		members[i].Address = cmp.Or(s.PrivateAddress, s.Address)
	}
	return members, nil
}

// next picks a change. Members are added before any is removed.
func (b *balancer) next(want fleet.Members) (add *events.Backend, remove *pools.Member) {
	for _, wanted := range want.Add {
		switch m := b.memberAt(wanted.Address); {
		case m == nil:
			return &wanted, nil
		case !matchesBackend(*m, wanted):
			// This member belongs to the server that had the address before, and would be removed with it.
			return nil, m
		}
	}
	for _, m := range b.members {
		same := func(member events.Backend) bool { return matchesBackend(m, member) }
		if slices.ContainsFunc(want.Remove, same) && !slices.ContainsFunc(want.Add, same) {
			return nil, &m
		}
	}
	return nil, nil
}

func (b *balancer) memberAt(address string) *pools.Member {
	for _, m := range b.members {
		if m.Address == address && m.ProtocolPort == fleet.APIPort {
			return &m
		}
	}
	return nil
}

func matchesBackend(m pools.Member, member events.Backend) bool {
	if server := serverOf(m); server != "" && member.Server != "" {
		return server == member.Server
	}
	return m.Address == member.Address
}

func (b *balancer) add(ctx context.Context, member events.Backend) error {
	opts := pools.CreateMemberOpts{Address: member.Address, ProtocolPort: fleet.APIPort}
	if member.Server != "" {
		// With the subnet, Octavia plugs into it. Without, it needs a route there.
		_, subnet, err := b.portOf(ctx, member.Server, member.Address)
		if err != nil {
			return err
		}
		opts.Name, opts.SubnetID = memberPrefix+member.Server, subnet
	}
	return pools.CreateMember(ctx, b.octavia, b.listener.DefaultPoolID, opts).Err
}

// provisioned fails if Octavia accepted one of the members and then could not set it up.
func (b *balancer) provisioned(members []events.Backend) error {
	for _, member := range members {
		if m := b.memberAt(member.Address); m.ProvisioningStatus == failed {
			return fleet.Permanent("delete the member, and apply again", "member %s (%s) of load balancer %s is in ERROR", m.Address, m.ID, b.Name)
		}
	}
	return nil
}
