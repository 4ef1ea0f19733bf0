package openstack

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/keypairs"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servergroups"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/routers"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/security/groups"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/networks"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/cloud/internal/fleet"
)

// Dismantle goes from the outside in, since Neutron deletes nothing that is in use.
func (p *project) Dismantle(ctx context.Context) (fleet.Survey, error) {
	return p.survey(ctx, fleet.Site{}, func(s *survey) []func(context.Context) error {
		for _, ip := range s.floating {
			s.deleteFloatingIP(ip)
		}
		if p.cloud.Create == nil {
			return nil
		}
		return []func(context.Context) error{s.dismantleBalancers, s.dismantleCompute, s.dismantleSecurityGroups, s.dismantleRouters, s.dismantleNetworks}
	})
}

func (s *survey) dismantleBalancers(ctx context.Context) error {
	found, err := s.ownBalancers(ctx, s.session)
	for _, lb := range found {
		s.Add(deleteBalancer(s.octavia, lb), "delete load balancer %s (%s)", lb.Name, lb.ID).Of = events.EndpointAnchor
	}
	return err
}

func (s *survey) dismantleCompute(ctx context.Context) error {
	keys, err := s.ownKeys(ctx, s.session)
	if err != nil {
		return err
	}
	for _, key := range keys {
		s.Add(unlessGone(func(ctx context.Context, c *gophercloud.ServiceClient, name string) keypairs.DeleteResult {
			return keypairs.Delete(ctx, c, name, nil)
		}, s.nova, key.Name), "delete key pair %s", key.Name)
	}
	found, err := s.ownServerGroups(ctx, s.session)
	for _, group := range found {
		s.Add(unlessGone(servergroups.Delete, s.nova, group.ID), "delete server group %s", group.ID)
	}
	return err
}

func (s *survey) dismantleSecurityGroups(ctx context.Context) error {
	found, err := s.ownSecurityGroups(ctx, s.session)
	for _, group := range found {
		s.Add(onceFree(unlessGone(groups.Delete, s.neutron, group.ID)), "delete security group %s (%s)", group.Name, group.ID)
	}
	return err
}

func (s *survey) dismantleRouters(ctx context.Context) error {
	found, err := s.ownRouters(ctx, s.session)
	for _, router := range found {
		s.Add(onceFree(func(ctx context.Context) error {
			attached, err := s.interfacesOf(ctx, router.ID)
			for _, p := range attached {
				if err == nil {
					err = routers.RemoveInterface(ctx, s.neutron, router.ID, routers.RemoveInterfaceOpts{PortID: p.ID}).Err
				}
			}
			if err != nil {
				return err
			}
			return unlessGone(routers.Delete, s.neutron, router.ID)(ctx)
		}), "delete router %s (%s)", router.Name, router.ID)
	}
	return err
}

// interfacesOf fails while anything of another's depends on the router. Neutron would let that be cut off.
func (s *survey) interfacesOf(ctx context.Context, router string) ([]port, error) {
	own, err := s.ownNetworks(ctx, s.session)
	if err != nil {
		return nil, err
	}
	attached, err := s.listPorts(ctx, ports.ListOpts{DeviceID: router})
	attached = slices.DeleteFunc(attached, func(p port) bool { return !p.isRouters() })
	for _, p := range attached {
		if !slices.ContainsFunc(own, func(n networks.Network) bool { return n.ID == p.Network }) {
			return nil, stillInUse("it also leads to network " + p.Network)
		}
		users, err := s.listPorts(ctx, ports.ListOpts{NetworkID: p.Network})
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(users, func(user port) bool { return !strings.HasPrefix(user.Owner, "network:") }); i >= 0 {
			return nil, stillInUse(fmt.Sprintf("port %s of device %q is not pawl's", users[i].ID, users[i].Device))
		}
	}
	return attached, err
}

func stillInUse(why string) error {
	return &events.Fault{Kind: events.Transient, Message: "what pawl made is still in use: " + why, Fix: "delete or detach what uses it, and run pawl reset again"}
}

// dismantleNetworks takes each one's subnet with it.
func (s *survey) dismantleNetworks(ctx context.Context) error {
	s.network.Forget()
	found, err := s.ownNetworks(ctx, s.session)
	for _, network := range found {
		s.Add(onceFree(unlessGone(networks.Delete, s.neutron, network.ID)), "delete network %s (%s)", network.Name, network.ID).Of = events.NetworkAnchor
	}
	return err
}

// onceFree allows that the port of a server or balancer may outlast it for a moment.
func onceFree(remove func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		err := remove(ctx)
		if refusal, ok := errors.AsType[gophercloud.ErrUnexpectedResponseCode](err); ok && refusal.Actual == http.StatusConflict {
			return stillInUse(strings.TrimSpace(string(refusal.Body)))
		}
		return err
	}
}
