package fleet

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

func (p *project) observe(ctx context.Context, ask events.CloudRequested) (seen events.CloudObserved, err error) {
	unlessDestroying := func(err error) error {
		if !ask.Destroying || !errors.Is(err, ErrMissing) {
			return err
		}
		seen.Missing = cmp.Or(seen.Missing, err.Error())
		return nil
	}
	if err := unlessDestroying(p.CheckNetwork(ctx)); err != nil {
		return seen, err
	}
	servers, err := p.listExpected(ctx, ask)
	if err != nil {
		return seen, err
	}
	var nodes map[string]string
	nodes, seen.Unmatched = match(ask.Hosts, servers)
	for _, s := range servers {
		s.Node = nodes[s.ID]
		// A known server that has lost its labels is still reported, or it would count as deleted.
		if p.owns(s) || s.Node != "" || slices.Contains(ask.Known, s.ID) {
			seen.Servers = append(seen.Servers, s.Server)
		}
	}
	if p.settings.HasBalancer() {
		seen.Balancer, err = p.balancer(ctx, cmp.Or(ask.Port, APIPort), servers)
	}
	err = unlessDestroying(err)
	if err == nil && p.settings.Controller == desired.InstallController {
		seen.Controller, err = p.controllerDigest(ctx)
	}
	return seen, err
}

// listExpected lists servers, and asks for each that is expected by id and is not among them.
func (p *project) listExpected(ctx context.Context, ask events.CloudRequested) ([]Server, error) {
	owner, expected := p.settings.ID, slices.Clone(ask.Known)
	for _, host := range ask.Hosts {
		owner = "" // a static host's server has no owner label, so list them all
		if host.Server != "" {
			expected = append(expected, host.Server)
		}
	}
	servers, err := p.list(ctx, owner)
	if err != nil {
		return nil, err
	}
	slices.Sort(expected)
	for _, id := range slices.Compact(expected) {
		s, err := p.find(ctx, servers, id)
		if err != nil {
			return nil, err
		}
		if s != nil {
			p.applyLabels(s)
			servers = append(servers, *s)
		}
	}
	return sortedUnique(servers), nil
}

func (p *project) list(ctx context.Context, owner string) ([]Server, error) {
	servers, err := p.List(ctx, owner)
	for i := range servers {
		p.applyLabels(&servers[i])
	}
	return sortedUnique(servers), err
}

// sortedUnique sorts servers and drops duplicates, which appear when pages shift during a listing.
func sortedUnique(servers []Server) []Server {
	slices.SortFunc(servers, func(a, b Server) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID)) })
	return slices.CompactFunc(servers, func(a, b Server) bool { return a.ID == b.ID })
}

// balancer adds to the driver's findings those that are the same in any cloud.
func (p *project) balancer(ctx context.Context, port int, servers []Server) (*events.Balancer, error) {
	b, err := p.Balancer(ctx, port, servers)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(b.Members, func(a, b events.Backend) int {
		return cmp.Or(cmp.Compare(a.Address, b.Address), cmp.Compare(a.Server, b.Server))
	})
	if len(b.Members) == 0 {
		b.Findings = append(b.Findings, events.Finding{Saw: "the load balancer has no members", Fix: "apply adds the control planes to it"})
	}
	for _, s := range servers {
		member := slices.ContainsFunc(b.Members, func(m events.Backend) bool { return m.Server == s.ID })
		if member && s.Status != events.ServerRunning {
			b.Findings = append(b.Findings, events.Finding{Saw: s.describeStatus(), Fix: "start it, or name its node in --replace"})
		}
	}
	// Members behind one firewall give the same finding.
	slices.SortFunc(b.Findings, func(a, b events.Finding) int { return cmp.Compare(a.Saw, b.Saw) })
	b.Findings = slices.Compact(b.Findings)
	return b, nil
}
