package status

import (
	"fmt"
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/facts"
)

// cloudWarnings lists where the cloud is not as the manifest has it, and what a reset leaves there.
func cloudWarnings(s *facts.State) []string {
	found := slices.Clone(s.Cloud.Last.Infrastructure.Notes)
	for _, pool := range s.Manifest.Pools {
		stale := facts.Filter(s.Listed(), func(n *facts.Node) bool { return n.Pool == pool.Name && n.Stale() && !s.ToRoll(n) })
		if stale != nil {
			found = append(found, warning(names(stale, (*facts.Node).Stale),
				fmt.Sprintf("its server has %s, and not the pool's: pawl apply --replace %s%s gives each a new one", stale[0].Server.Outdated, events.PoolPrefix, pool.Name))...)
		}
	}
	if !s.Resetting() || s.Provider == "" {
		return found
	}
	left := func(text string, test func(events.Leftover) bool) []string {
		some := facts.Filter(s.Leftovers(), test)
		return note(some != nil, events.NameLeftovers(some)+": left in the cloud, where it goes on costing money; "+text)
	}
	for _, kind := range []events.LeftoverKind{events.LoadBalancers, events.Volumes} {
		found = append(found, left("pawl reset "+kind.Flag()+" deletes it", func(l events.Leftover) bool {
			return l.Kind == kind && !l.Retained && !s.Run.Options.Removes(l)
		})...)
	}
	if fault := s.Cloud.Last.Unlisted; fault != nil {
		found = append(found, "pawl cannot list the cloud's load balancers and volumes, so look there for the cluster's: "+fault.Message)
	}
	unasked := !s.Cluster.Last.API.OK && !s.Run.Changed && slices.ContainsFunc(s.Planes(), s.MayHoldCluster)
	return slices.Concat(found,
		left("its reclaim policy is Retain, or it was attached by hand, so pawl never deletes it", func(l events.Leftover) bool { return l.Retained }),
		note(unasked, "the API does not answer, so pawl cannot tell which load balancers and volumes the cluster's controllers have made: look for them in the cloud"),
		note(s.NoServerShown(), "the cloud shows no server of this cluster: if it has any, the credentials are for another project or region"))
}
