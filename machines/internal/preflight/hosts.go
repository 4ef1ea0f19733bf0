package preflight

import (
	"cmp"
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/fitness"
	"github.com/pawl/pawl/machines/internal/facts"
)

// virtualAddress refuses one that kube-vip could not announce, or would take from something else.
func (c check) virtualAddress() facts.Blockers {
	kept := slices.ContainsFunc(c.Planes(), func(n *facts.Node) bool {
		return cmp.Or(n.Last().Virtual, &events.VirtualFacts{}).Kept || !n.Answers() && c.AccountedFor(n)
	})
	return facts.Each(facts.Filter(c.Planes(), c.Selected), func(n *facts.Node) facts.Blockers {
		return facts.About(facts.Conflict, n, fitness.Virtual(n.Last(), &c.Manifest, kept)...).If(c.Applying())
	})
}

// maintenance refuses to begin it for a host that is no node, since nothing would hold its mark.
func (c check) maintenance() facts.Blockers {
	if c.Run.Goal != events.GoalMaintain {
		return nil
	}
	named := facts.Filter(c.Nodes, func(n *facts.Node) bool { return n.State != events.Removed && c.Selected(n) })
	found := facts.Block(facts.Conflict, nil, events.CheckMaintenance, "at most %d nodes can be in it at once", events.MaxInMaintenance).
		Fix("end that of some").If(len(named)+len(c.Cluster.Last.Maintenance) > events.MaxInMaintenance)
	return append(found, facts.Each(named, func(n *facts.Node) facts.Blockers {
		return facts.Block(facts.Conflict, n, events.CheckMaintenance, "it is not a node that both the manifest and the cluster have").
			Fix("name one that pawl status shows in the cluster").If(n.Unlisted || n.Answers() && !n.Member())
	})...)
}
