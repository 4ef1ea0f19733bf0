package hetzner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/cloud/internal/fleet"
)

func (p *project) List(ctx context.Context, ownOnly bool) ([]fleet.Server, error) {
	network, err := p.networkIfAny(ctx)
	if err != nil {
		return nil, err
	}
	// Sorting by id keeps a new server from pushing another off its page.
	opts := hcloud.ServerListOpts{Sort: []string{"id:asc"}}
	if ownOnly {
		opts.LabelSelector = p.owner.Mark()
	}
	listed, err := p.api.Server.AllWithOpts(ctx, opts)
	servers := make([]fleet.Server, len(listed))
	for i, s := range listed {
		servers[i] = describe(s, network)
	}
	return servers, err
}

func (p *project) Get(ctx context.Context, id string) (*fleet.Server, error) {
	network, err := p.networkIfAny(ctx)
	if err != nil || parseID(id) == 0 {
		return nil, err
	}
	s, _, err := p.api.Server.GetByID(ctx, parseID(id))
	if s == nil {
		return nil, err
	}
	return new(describe(s, network)), nil
}

// privateNetwork returns the cluster's network, or nil if it is to have none.
func (p *project) privateNetwork(ctx context.Context) (*hcloud.Network, error) {
	if p.settings.Network == "" && p.cloud.Create == nil {
		return nil, nil
	}
	return p.network.Recent(ctx, func(ctx context.Context) (*hcloud.Network, error) {
		if p.cloud.OwnNetwork() {
			return required(p.ownNetwork(ctx))("network", p.owner.Name)
		}
		return getByName(ctx, "network", p.settings.Network, p.api.Network.Get)
	})
}

func (p *project) CheckNetwork(ctx context.Context) error {
	_, err := p.privateNetwork(ctx)
	return err
}

// networkIfAny is like privateNetwork, but also returns nil if the network has been deleted.
func (p *project) networkIfAny(ctx context.Context) (*hcloud.Network, error) {
	network, err := p.privateNetwork(ctx)
	if errors.Is(err, fleet.ErrMissing) {
		err = nil
	}
	return network, err
}

func describe(s *hcloud.Server, network *hcloud.Network) fleet.Server {
	id := strconv.FormatInt(s.ID, 10)
	server := fleet.Server{Labels: s.Labels, Server: events.Server{
		ID: id, Name: s.Name, ProviderID: "hcloud://" + id, Status: status(s),
	}}
	if t := s.ServerType; t != nil {
		server.Types = []string{t.Name, strconv.FormatInt(t.ID, 10)}
	}
	if image := s.Image; image != nil {
		server.Images = []string{image.Name, strconv.FormatInt(image.ID, 10)}
	}
	if v6 := s.PublicNet.IPv6; !v6.IsUnspecified() {
		// The server has a whole /64, and its images take the first address.
		server.Address = address(v6.IP).Next().String()
		server.Addresses = append(server.Addresses, netip.PrefixFrom(address(v6.IP), 64))
	}
	if v4 := s.PublicNet.IPv4; !v4.IsUnspecified() {
		server.Address = v4.IP.String()
		server.AddAddress(address(v4.IP))
	}
	for _, private := range s.PrivateNet {
		server.AddAddress(address(private.IP))
		for _, alias := range private.Aliases {
			server.AddAddress(address(alias))
		}
		if network != nil && private.Network.ID == network.ID && private.IP != nil {
			server.PrivateAddress = private.IP.String()
		}
	}
	server.Outside = network != nil && server.PrivateAddress == ""
	return server
}

func (*project) MadeOf(_ context.Context, s fleet.Server) (types, images []string, _ error) {
	return s.Types, s.Images, nil
}

func status(s *hcloud.Server) events.ServerStatus {
	switch s.Status {
	case hcloud.ServerStatusRunning, hcloud.ServerStatusMigrating:
		return events.ServerRunning
	case hcloud.ServerStatusOff, hcloud.ServerStatusStopping:
		return events.ServerStopped
	case hcloud.ServerStatusDeleting:
		return events.ServerDeleting
	default:
		// This includes "unknown", which must not be treated as a dead server.
		return events.ServerStarting
	}
}

func (p *project) Prepare(ctx context.Context, spec fleet.Spec) (func(context.Context) (string, error), error) {
	opts, err := p.baseOptions.Recent(ctx, p.lookUpBaseOptions)
	if err != nil {
		return nil, err
	}
	opts.Name, opts.Labels, opts.UserData = spec.Name, spec.Labels, spec.Pool.UserData
	// The SDK sends the id if there is one, and otherwise the name.
	opts.ServerType = &hcloud.ServerType{ID: parseID(spec.Pool.Type), Name: spec.Pool.Type}
	opts.Image = &hcloud.Image{ID: parseID(spec.Pool.Image), Name: spec.Pool.Image}
	if !spec.Pool.ControlPlane {
		opts.PlacementGroup = nil
	}
	if spec.Zone != "" || p.cloud.Create != nil { // left to itself, Hetzner may choose one outside the network's zone
		opts.Location = &hcloud.Location{Name: cmp.Or(spec.Zone, p.settings.Location)}
	}
	return func(ctx context.Context) (string, error) {
		created, _, err := p.api.Server.Create(ctx, opts)
		if hcloud.IsError(err, hcloud.ErrorCodeUniquenessError) {
			return "", fleet.ErrNameTaken
		} else if err != nil {
			return "", fmt.Errorf("creating %s: %w", spec.Name, err)
		}
		return strconv.FormatInt(created.Server.ID, 10), nil
	}, nil
}

// lookUpBaseOptions resolves the network, SSH keys and firewalls that every server gets. The
// API accepts them only by id.
func (p *project) lookUpBaseOptions(ctx context.Context) (opts hcloud.ServerCreateOpts, err error) {
	network, err := p.privateNetwork(ctx)
	if err != nil {
		return opts, err
	}
	if network != nil {
		opts.Networks = []*hcloud.Network{network}
	}
	for _, name := range p.settings.SSHKeys {
		key, err := getByName(ctx, "SSH key", name, p.api.SSHKey.Get)
		if err != nil {
			return opts, err
		}
		opts.SSHKeys = append(opts.SSHKeys, key)
	}
	for _, name := range p.settings.Firewalls {
		firewall, err := getByName(ctx, "firewall", name, p.api.Firewall.Get)
		if err != nil {
			return opts, err
		}
		opts.Firewalls = append(opts.Firewalls, &hcloud.ServerCreateFirewall{Firewall: *firewall})
	}
	if p.cloud.Create != nil {
		err = p.addOwnOptions(ctx, &opts)
	}
	return opts, err
}

// addOwnOptions fails for want of pawl's firewall, so that no server is ever open.
func (p *project) addOwnOptions(ctx context.Context, opts *hcloud.ServerCreateOpts) (err error) {
	if opts.SSHKeys == nil {
		key, err := required(p.findKey(ctx))("SSH key", p.keyName())
		if err != nil {
			return err
		}
		opts.SSHKeys = append(opts.SSHKeys, key)
	}
	if opts.Firewalls == nil {
		firewall, err := required(p.ownFirewall(ctx))("firewall", p.owner.Name)
		if err != nil {
			return err
		}
		opts.Firewalls = append(opts.Firewalls, &hcloud.ServerCreateFirewall{Firewall: *firewall})
	}
	opts.PlacementGroup, err = p.ownGroup(ctx)
	return err
}

// Busy reports whether an action is running on the server. A new server is off until its
// start_server action has run.
func (p *project) Busy(ctx context.Context, id string) (bool, error) {
	actions, _, err := p.api.Server.Action.ListFor(ctx, &hcloud.Server{ID: parseID(id)}, hcloud.ActionListOpts{Sort: []string{"id:desc"}})
	switch {
	case err != nil:
		return false, err
	case slices.ContainsFunc(actions, func(a *hcloud.Action) bool { return a.Status == hcloud.ActionStatusRunning }):
		return true, nil
	case len(actions) > 0 && actions[0].Status == hcloud.ActionStatusError:
		return false, fleet.Permanent("delete the server or name it in --replace", "%s failed on server %s: %v", actions[0].Command, id, actions[0].Error())
	}
	return false, nil
}

// Delete also deletes the primary IPs that were created with the server.
func (p *project) Delete(ctx context.Context, id string) error {
	_, _, err := p.api.Server.DeleteWithResult(ctx, &hcloud.Server{ID: parseID(id)})
	if hcloud.IsError(err, hcloud.ErrorCodeNotFound) {
		return nil
	}
	return err
}

// parseID returns 0 if the text is not a valid id.
func parseID(id string) int64 {
	n, err := strconv.ParseInt(id, 10, 64)
	if err != nil {
		return 0
	}
	return max(n, 0)
}

func address(ip net.IP) netip.Addr {
	addr, _ := netip.AddrFromSlice(ip)
	return addr.Unmap()
}
