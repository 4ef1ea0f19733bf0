package guard

import (
	"slices"

	"github.com/pawl/pawl/machines/internal/facts"
)

// budget: control planes take turns. Workers stay within their maxUnavailable,
// and within the group of the others that pawl has taken.
func budget(c claim) facts.Blockers {
	n := c.Node
	switch {
	case !c.disrupts():
		return nil
	case n.IsPlane:
		return facts.Each(c.others(c.Voters()), func(h facts.Host) facts.Blockers {
			// No run will finish the earlier turn of a node that is to be removed.
			givenUp := h.Consent != "" && !h.Leaving && h.Busy() == nil
			return h.TurnUnfinished("one-at-a-time").If(h.Taken() && !givenUp && n.Turn.Operation == "")
		})
	case n.Turn.Stage >= facts.Drained || n.Cordoned() || n.Unavailable():
		return nil // it is counted already
	}
	if missing := append(n.Unseen(), c.Nodes()...); missing != nil {
		return missing
	}
	var taken, elsewhere facts.Blockers
	for _, h := range c.others(c.Active()) {
		if !h.IsPlane && h.Taken() {
			taken = append(taken, h.TurnUnfinished("max-unavailable").If(h.BudgetGroup == n.BudgetGroup)...)
			elsewhere = append(elsewhere, h.TurnUnfinished("group").If(h.Group() != n.Group())...)
		}
	}
	allowed, out := c.Workers(n)
	if len(taken)+len(out) < allowed {
		return elsewhere
	}
	field := "rollout.maxUnavailable"
	if n.BudgetGroup != "" {
		field = "the maxUnavailable of group " + n.BudgetGroup
	}
	return slices.Concat(taken, out, facts.Block(facts.Temporary, nil, "max-unavailable", "%d unavailable, and %s allows %d", len(taken)+len(out), field, allowed).
		Fix("repair or remove those workers, or raise %s", field))
}
