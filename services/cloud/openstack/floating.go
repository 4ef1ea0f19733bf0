package openstack

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/floatingips"

	"github.com/pawl/pawl/services/cloud/internal/fleet"
)

// surveyFloatingIPs gives one to each server that was created to have it, and deletes those of servers that are gone.
func (s *survey) surveyFloatingIPs(context.Context) error {
	for _, server := range s.Servers {
		if server.Labels[fleet.FloatingLabel] == "" || server.PrivateAddress == "" {
			continue
		}
		if server.Unfinished {
			s.attachFloatingIP(server.ID, "server "+server.Name, func(ctx context.Context) (string, error) {
				port, _, err := s.portOf(ctx, server.ID, server.PrivateAddress)
				return port.ID, err
			}).Follows = true
		} else {
			s.addOutward(server.Address)
		}
	}
	for _, ip := range s.floating {
		isFor := func(server fleet.Server) bool { return server.ID == purposeOf(ip) && server.Unfinished }
		if ip.PortID == "" && purposeOf(ip) != forAPI && !slices.ContainsFunc(s.Servers, isFor) {
			s.deleteFloatingIP(ip).Follows = true
		}
	}
	return nil
}

// attachFloatingIP takes the one that was made for the purpose before, if there is one, so that the address stays.
func (s *survey) attachFloatingIP(purpose, name string, findPort func(context.Context) (string, error)) *fleet.Gap {
	return s.Add(func(ctx context.Context) error {
		port, err := findPort(ctx)
		if err != nil || port == "" {
			return cmp.Or(err, fleet.ErrBusy)
		}
		if i := slices.IndexFunc(s.floating, func(ip floatingips.FloatingIP) bool { return purposeOf(ip) == purpose }); i >= 0 {
			return floatingips.Update(ctx, s.neutron, s.floating[i].ID, floatingips.UpdateOpts{PortID: &port}).Err
		}
		outside, err := s.externalNetwork(ctx)
		if err != nil {
			return err
		}
		return floatingips.Create(ctx, s.neutron, floatingips.CreateOpts{FloatingNetworkID: outside.ID, PortID: port, Description: s.owner.Mark() + " for " + purpose}).Err
	}, "give %s a floating IP", name)
}

func (s *survey) deleteFloatingIP(ip floatingips.FloatingIP) *fleet.Gap {
	return s.Add(unlessGone(floatingips.Delete, s.neutron, ip.ID), "delete floating IP %s", ip.FloatingIP)
}

func (s *session) floatingIPsOf(ctx context.Context, port string) ([]floatingips.FloatingIP, error) {
	if port == "" { // the filter would let every one through
		return nil, nil
	}
	return s.listFloatingIPs(ctx, floatingips.ListOpts{PortID: port})
}

func (s *session) listFloatingIPs(ctx context.Context, filter floatingips.ListOpts) ([]floatingips.FloatingIP, error) {
	found, err := listAll(ctx, floatingips.List(s.neutron, filter), floatingips.ExtractFloatingIPs)
	if gophercloud.ResponseCodeIs(err, http.StatusNotFound) {
		err = nil // this Neutron has no routers
	}
	return found, err
}
