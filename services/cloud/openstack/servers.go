package openstack

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"net/netip"
	"slices"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/networks"
	"github.com/gophercloud/gophercloud/v2/pagination"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/cloud/internal/fleet"
)

// A server is what Nova says of one. The SDK's type leaves the addresses untyped.
type server struct {
	ID       string              `json:"id"`
	Name     string              `json:"name"`
	Status   string              `json:"status"`
	Task     string              `json:"OS-EXT-STS:task_state"`
	Metadata map[string]string   `json:"metadata"`
	Fault    servers.Fault       `json:"fault"`
	Flavor   struct{ ID string } `json:"flavor"`
	// Image is an empty text for a server that boots from a volume.
	Image     json.RawMessage `json:"image"`
	Addresses map[string][]struct {
		Addr netip.Addr `json:"addr"`
		Type string     `json:"OS-EXT-IPS:type"`
	} `json:"addresses"`
}

// List returns every server, whatever its owner, because Nova cannot filter by metadata.
func (p *project) List(ctx context.Context, _ bool) ([]fleet.Server, error) {
	s, network, err := p.loginAndFindNetwork(ctx)
	if err != nil && !errors.Is(err, fleet.ErrMissing) {
		return nil, err
	}
	return listAll(ctx, servers.List(s.nova, nil), func(page pagination.Page) (described []fleet.Server, _ error) {
		var listed []server
		if err := servers.ExtractServersInto(page, &listed); err != nil {
			return nil, err
		}
		for _, one := range listed {
			if !one.gone() {
				described = append(described, one.describe(network.Name))
			}
		}
		return described, nil
	})
}

func (p *project) Get(ctx context.Context, id string) (*fleet.Server, error) {
	s, network, err := p.loginAndFindNetwork(ctx)
	if errors.Is(err, fleet.ErrMissing) {
		err = nil
	}
	if err != nil || !uuidPattern.MatchString(id) {
		return nil, err
	}
	var found server
	switch err := servers.Get(ctx, s.nova, id).ExtractInto(&found); {
	case gophercloud.ResponseCodeIs(err, http.StatusNotFound), err == nil && found.gone():
		return nil, nil
	case err != nil:
		return nil, err
	}
	return new(found.describe(network.Name)), nil
}

func (p *project) CheckNetwork(ctx context.Context) error {
	_, _, err := p.loginAndFindNetwork(ctx)
	return err
}

// loginAndFindNetwork logs in and finds the cluster's network, which is zero if it has none.
func (p *project) loginAndFindNetwork(ctx context.Context) (*session, networks.Network, error) {
	s, err := p.login(ctx)
	if err != nil || p.settings.Network == "" && p.cloud.Create == nil {
		return s, networks.Network{}, err
	}
	network, err := p.network.Recent(ctx, func(ctx context.Context) (networks.Network, error) {
		if p.cloud.OwnNetwork() {
			found, err := p.ownNetworks(ctx, s)
			return oldest("network", p.owner.Name, found, err)
		}
		return s.findNetwork(ctx, p.settings.Network)
	})
	return s, network, err
}

func (s *session) findNetwork(ctx context.Context, ref string) (networks.Network, error) {
	id, name := idOrName(ref)
	found, err := listAll(ctx, networks.List(s.neutron, networks.ListOpts{ID: id, Name: name}), networks.ExtractNetworks)
	if err != nil {
		return networks.Network{}, err
	}
	return exactlyOne("network", ref, found, func(n networks.Network) (string, string) { return n.ID, n.Name })
}

func (s server) gone() bool { return s.Status == "DELETED" || s.Status == "SOFT_DELETED" }

func (s server) describe(network string) fleet.Server {
	d := fleet.Server{Labels: s.Metadata, Reason: s.Fault.Message, Server: events.Server{
		ID: s.ID, Name: s.Name, ProviderID: "openstack:///" + s.ID, Status: s.status(),
	}}
	var image struct{ ID string }
	_ = json.Unmarshal(s.Image, &image) // it may be no object
	d.Types, d.Images = []string{s.Flavor.ID}, []string{s.Metadata[imageLabel], image.ID}
	var floating, routable, private string
	for _, name := range slices.Sorted(maps.Keys(s.Addresses)) {
		for _, a := range s.Addresses[name] {
			d.AddAddress(a.Addr)
			switch {
			case !a.Addr.Is4():
				continue
			case a.Type == "floating":
				floating = cmp.Or(floating, a.Addr.String())
				continue
			case !a.Addr.IsPrivate():
				routable = cmp.Or(routable, a.Addr.String())
			}
			if name == network || network == "" && len(s.Addresses) == 1 {
				private = cmp.Or(private, a.Addr.String())
			}
		}
	}
	d.Address, d.PrivateAddress = cmp.Or(floating, routable), private
	d.Outside, d.Unfinished = network != "" && private == "", s.Metadata[fleet.FloatingLabel] != "" && floating == ""
	// Nova may list a new server's addresses a moment after it calls it active.
	if len(s.Addresses) == 0 && d.Status == events.ServerRunning {
		d.Status = events.ServerStarting
	}
	return d
}

func (s server) status() events.ServerStatus {
	if s.Task == "deleting" || s.Task == "soft-deleting" {
		return events.ServerDeleting
	}
	switch s.Status {
	case "ACTIVE", "MIGRATING", "PASSWORD", "VERIFY_RESIZE":
		return events.ServerRunning
	case "SHUTOFF", "PAUSED", "SUSPENDED", "SHELVED", "SHELVED_OFFLOADED", "RESCUE":
		return events.ServerStopped
	case "ERROR":
		return events.ServerFailed
	default:
		// This includes UNKNOWN, which must not be treated as a dead server.
		return events.ServerStarting
	}
}

// Busy always returns false, because a server's status shows all of Nova's work on it.
func (*project) Busy(context.Context, string) (bool, error) { return false, nil }

func (p *project) Delete(ctx context.Context, id string) error {
	s, err := p.login(ctx)
	if err == nil {
		err = servers.Delete(ctx, s.nova, id).ExtractErr()
	}
	if gophercloud.ResponseCodeIs(err, http.StatusNotFound) {
		return nil
	}
	return err
}
