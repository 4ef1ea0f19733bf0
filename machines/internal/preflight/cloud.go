package preflight

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/machines/internal/facts"
)

// CloudConflict says why a manifest's cloud cannot follow the one in force, if it cannot.
func CloudConflict(s *facts.State, next desired.Cloud) string {
	moved := next.Provider() != s.Provider || next.ID != s.Manifest.Cloud.ID
	ownsServers := !s.Managed && slices.ContainsFunc(s.Nodes, func(n *facts.Node) bool { return n.Pool != "" && n.Server.ID != "" })
	switch {
	case next.Managed() != s.Managed && slices.ContainsFunc(s.Nodes, (*facts.Node).Member):
		return "a cluster cannot move between its own hosts and a provider's: give the new one another name"
	case moved && ownsServers:
		return fmt.Sprintf("the cluster owns servers in %s under the id %s, and would lose sight of them: put those back", s.Provider, s.Manifest.Cloud.ID)
	case ownsServers && s.Manifest.Cloud.OwnNetwork() && !s.Cloud.Last.Infrastructure.Touches(events.NetworkAnchor) && next.Create == nil && next.NamedNetwork() == "":
		return "the cluster's servers are in a network that pawl made: put create back, or name that network in the provider's section"
	}
	return ""
}

// poolConflicts refuses consent for a pool that is not there, or that cannot be rolled.
func (c check) poolConflicts() facts.Blockers {
	unknown := facts.Each(c.Run.Options.Replace, func(consent string) facts.Blockers {
		name, isPool := strings.CutPrefix(consent, events.PoolPrefix)
		listed := slices.ContainsFunc(c.Manifest.Pools, func(p desired.Pool) bool { return p.Name == name })
		return facts.Block(facts.Conflict, nil, "replace", "the manifest has no pool %q", name).Fix("use the name of an entry of pools").If(isPool && !listed)
	})
	return append(unknown, facts.Each(facts.Filter(c.Planes(), c.ToRoll), func(n *facts.Node) facts.Blockers {
		return facts.Block(facts.Conflict, n, "replace", "the endpoint is its own address, so every node would lose the API").
			Fix("put the pool's type and image back").If(c.IsEndpoint(n))
	})...)
}

// strandedBalancers refuses a reset that could not delete its network in the end.
func (c check) strandedBalancers() facts.Blockers {
	kept := facts.Filter(c.Leftovers(), func(l events.Leftover) bool { return l.Kind == events.LoadBalancers && !c.Run.Options.Removes(l) })
	return facts.Block(facts.Conflict, nil, "leftovers", "the network that pawl made cannot be deleted while it has %s", events.NameLeftovers(kept)).
		Fix("add %s; or delete their Services first", events.LoadBalancers.Flag()).If(kept != nil && c.Cloud.Last.Infrastructure.Touches(events.NetworkAnchor))
}
