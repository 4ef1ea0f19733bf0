package hetzner

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"golang.org/x/crypto/ssh"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/cloud/internal/fleet"
)

// A survey is one look at what pawl makes in a project.
type survey struct {
	*project
	fleet.Site
	fleet.Survey
}

func (p *project) Survey(ctx context.Context, site fleet.Site) (fleet.Survey, error) {
	s := &survey{project: p, Site: site}
	if p.cloud.Create == nil {
		return s.Survey, nil
	}
	p.baseOptions.Forget() // it may have changed since, or be about to
	return s.run(ctx, s.surveyNetwork, s.surveyKey, s.surveyGroup, s.surveyFirewall, s.surveyBalancer)
}

func (s *survey) run(ctx context.Context, parts ...func(context.Context) error) (fleet.Survey, error) {
	for _, part := range parts {
		if err := part(ctx); err != nil {
			return fleet.Survey{}, err
		}
	}
	return s.Survey, nil
}

// finish waits for the actions that a call has begun.
func (p *project) finish(ctx context.Context, err error, actions ...*hcloud.Action) error {
	if err == nil {
		err = p.api.Action.WaitFor(ctx, actions...)
	}
	if hcloud.IsError(err, hcloud.ErrorCodeLocked, hcloud.ErrorCodeConflict) {
		return fleet.ErrBusy
	} else if errors.As(err, new(hcloud.ActionError)) {
		return fleet.Permanent("see why in Hetzner's console", "%v", err)
	}
	return err
}

// action makes the Close of a gap from a call that begins one action.
func (p *project) action(call func(context.Context) (*hcloud.Action, *hcloud.Response, error)) func(context.Context) error {
	return func(ctx context.Context) error {
		action, _, err := call(ctx)
		return p.finish(ctx, err, action)
	}
}

func ipNet(prefix netip.Prefix) net.IPNet {
	return net.IPNet{IP: prefix.Addr().AsSlice(), Mask: net.CIDRMask(prefix.Bits(), prefix.Addr().BitLen())}
}

func (s *survey) surveyNetwork(ctx context.Context) error {
	if !s.cloud.OwnNetwork() {
		return nil
	}
	network, err := s.ownNetwork(ctx)
	switch want := s.cloud.Create.Network; {
	case err != nil:
	case network == nil:
		s.network.Forget()
		s.Add(s.createNetwork, "create network %s with %s", s.owner.Name, want).Of = events.NetworkAnchor
	case network.IPRange.String() != want:
		s.Note("network %s keeps its range, %s: cloud.create.network is for a new cluster", network.Name, network.IPRange)
	}
	return err
}

func (p *project) createNetwork(ctx context.Context) error {
	location, err := getByName(ctx, "location", p.settings.Location, p.api.Location.Get)
	if err != nil {
		return err
	}
	ips := ipNet(netip.MustParsePrefix(p.cloud.Create.Network)) // the manifest is valid
	_, _, err = p.api.Network.Create(ctx, hcloud.NetworkCreateOpts{
		Name: p.owner.Name, Labels: p.owner.Labels(), IPRange: &ips,
		Subnets: []hcloud.NetworkSubnet{{Type: hcloud.NetworkSubnetTypeCloud, IPRange: &ips, NetworkZone: location.NetworkZone}},
	})
	return err
}

func (s *survey) surveyKey(ctx context.Context) error {
	if len(s.settings.SSHKeys) > 0 {
		return nil
	}
	key, err := s.findKey(ctx)
	if err == nil && key == nil {
		s.Add(func(ctx context.Context) error {
			line := strings.TrimSpace(string(ssh.MarshalAuthorizedKey(s.cloud.Create.Key())))
			_, _, err := s.api.SSHKey.Create(ctx, hcloud.SSHKeyCreateOpts{Name: s.keyName(), PublicKey: line, Labels: s.owner.Labels()})
			return err
		}, "create SSH key %s", s.keyName())
	}
	return err
}

func (s *survey) surveyGroup(ctx context.Context) error {
	group, err := s.ownGroup(ctx)
	if err == nil && group == nil {
		s.Add(func(ctx context.Context) error {
			_, _, err := s.api.PlacementGroup.Create(ctx, hcloud.PlacementGroupCreateOpts{Name: s.owner.Name, Labels: s.owner.Labels(), Type: hcloud.PlacementGroupTypeSpread})
			return err
		}, "create placement group %s, which keeps control planes on different machines", s.owner.Name)
	}
	return err
}

func (p *project) Dismantle(ctx context.Context) (fleet.Survey, error) {
	s := &survey{project: p}
	if p.cloud.Create == nil {
		return s.Survey, nil
	}
	return s.run(ctx,
		func(ctx context.Context) error {
			lb, err := p.ownBalancer(ctx)
			if lb != nil {
				s.Add(p.deleteBalancer(lb), "delete load balancer %s", lb.Name).Of = events.EndpointAnchor
			}
			return err
		},
		func(ctx context.Context) error {
			firewall, err := p.ownFirewall(ctx)
			if firewall != nil {
				s.Add(deletion(p.api.Firewall.Delete, firewall), "delete firewall %s", firewall.Name)
			}
			return err
		},
		func(ctx context.Context) error {
			group, err := p.ownGroup(ctx)
			if group != nil {
				s.Add(deletion(p.api.PlacementGroup.Delete, group), "delete placement group %s", group.Name)
			}
			return err
		},
		func(ctx context.Context) error {
			keys, err := p.api.SSHKey.AllWithOpts(ctx, hcloud.SSHKeyListOpts{ListOpts: p.ownOnly()})
			for _, key := range keys {
				s.Add(deletion(p.api.SSHKey.Delete, key), "delete SSH key %s", key.Name)
			}
			return err
		},
		s.dismantleNetwork)
}

// dismantleNetwork refuses one that is in use. Hetzner would take it from under another's servers.
func (s *survey) dismantleNetwork(ctx context.Context) error {
	network, err := s.ownNetwork(ctx)
	if network == nil {
		return err
	}
	s.Add(func(ctx context.Context) error {
		if n := len(network.Servers) + len(network.LoadBalancers); n > 0 {
			return &events.Fault{
				Kind: events.Transient, Message: fmt.Sprintf("network %s still has %d servers or load balancers that are not pawl's", network.Name, n),
				Fix: "detach or delete them, and run pawl reset again",
			}
		}
		s.network.Forget()
		return deletion(s.api.Network.Delete, network)(ctx)
	}, "delete network %s", network.Name).Of = events.NetworkAnchor
	return nil
}

func deletion[T any](remove func(context.Context, *T) (*hcloud.Response, error), thing *T) func(context.Context) error {
	return func(ctx context.Context) error {
		if _, err := remove(ctx, thing); !hcloud.IsError(err, hcloud.ErrorCodeNotFound) {
			return err
		}
		return nil
	}
}
