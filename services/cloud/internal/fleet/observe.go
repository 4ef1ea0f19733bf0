package fleet

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/internal/remote"
)

func (p *project) observe(ctx context.Context, ask events.CloudRequested) (seen events.CloudObserved, err error) {
	unlessDestroying := func(err error) error {
		if !ask.Destroying || !errors.Is(err, ErrMissing) {
			return err
		}
		seen.Missing = cmp.Or(seen.Missing, err.Error())
		return nil
	}
	if !p.settings.OwnNetwork() {
		if err := unlessDestroying(p.CheckNetwork(ctx)); err != nil {
			return seen, err
		}
	}
	servers, err := p.listExpected(ctx, ask)
	if err != nil {
		return seen, err
	}
	var nodes map[string]string
	nodes, seen.Unmatched = match(ask.Hosts, servers)
	for _, s := range servers {
		s.Node = nodes[s.ID]
		if s.Outdated, err = p.outdated(ctx, s, ask.Pools); err != nil {
			return seen, err
		}
		if s.Unfinished { // its address is about to change
			s.Address, s.PrivateAddress = "", ""
		}
		// A known server that has lost its labels is still reported, or it would count as deleted.
		if p.owns(s) || s.Node != "" || slices.Contains(ask.Known, s.ID) {
			seen.Servers = append(seen.Servers, s.Server)
		}
	}
	if err := p.observeSite(ctx, ask, servers, &seen); err != nil {
		return seen, err
	}
	// The balancer's address is the endpoint, so it is not told before it is final.
	if p.settings.HasBalancer() && (ask.Destroying || !seen.Infrastructure.Touches(events.EndpointAnchor)) {
		seen.Balancer, err = p.balancer(ctx, cmp.Or(ask.Port, APIPort), servers)
	}
	if ask.Destroying && p.settings.OwnBalancer() && errors.Is(err, ErrMissing) {
		err = nil
	}
	err = unlessDestroying(err)
	if err == nil && p.settings.Controller == desired.InstallController {
		seen.Controller, err = p.controllerDigest(ctx)
	}
	return seen, err
}

// observeSite looks at what is around the servers, if that is asked for.
func (p *project) observeSite(ctx context.Context, ask events.CloudRequested, servers []Server, seen *events.CloudObserved) (err error) {
	var survey Survey
	switch {
	case !ask.Infrastructure:
	case !ask.Destroying:
		survey, err = p.survey(ctx, ask.Port, servers)
	default:
		survey, err = p.Dismantle(ctx)
	}
	// The credentials may have no right to those services, and the servers can go all the same.
	marked, unlisted := p.marked(ctx, ask.Tag)
	if seen.Leftovers = marked; unlisted != nil {
		seen.Unlisted = remote.Fault(p.Explain(unlisted))
	}
	seen.Infrastructure = survey.facts()
	return err
}

// outdated names the type or the image that one of the cluster's servers has in the place of its pool's.
func (p *project) outdated(ctx context.Context, s Server, pools []events.PoolSpec) (string, error) {
	i := slices.IndexFunc(pools, func(pool events.PoolSpec) bool { return pool.Name == s.Pool })
	if i < 0 || s.Status == events.ServerDeleting {
		return "", nil
	}
	types, images, err := p.MadeOf(ctx, s)
	lacks := func(names []string, want string) bool {
		return !slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, want) })
	}
	switch {
	case err != nil:
		return "", err
	case lacks(types, pools[i].Type):
		return "the type " + cmp.Or(types...), nil
	case lacks(images, pools[i].Image) && cmp.Or(images...) == "":
		return "an image that the cloud no longer names", nil
	case lacks(images, pools[i].Image):
		return "the image " + cmp.Or(images...), nil
	}
	return "", nil
}

// listExpected lists servers, and asks for each that is expected by id and is not among them.
func (p *project) listExpected(ctx context.Context, ask events.CloudRequested) ([]Server, error) {
	expected := slices.Clone(ask.Known)
	for _, host := range ask.Hosts {
		if host.Server != "" {
			expected = append(expected, host.Server)
		}
	}
	servers, err := p.list(ctx, len(ask.Hosts) == 0) // a listed host's server has no marks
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

func (p *project) list(ctx context.Context, ownOnly bool) ([]Server, error) {
	servers, err := p.List(ctx, ownOnly && p.owner.ID != "")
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
