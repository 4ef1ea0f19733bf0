package facts

import (
	"cmp"

	"github.com/pawl/pawl/events/desired"
)

// BudgetGroup names a worker's group if that has a budget of its own. All other workers share the rollout's.
func (s *State) BudgetGroup(n *Node) string {
	if n.Host.Group == "" || n.IsPlane() || s.Manifest.Group(n.Host.Group).MaxUnavailable == (desired.Budget{}) {
		return ""
	}
	return n.Host.Group
}

// Budget is how many of the workers who share one may be unavailable at once.
func (s *State) Budget(group string) int {
	others := Filter(s.Active(), func(n *Node) bool {
		return s.BudgetGroup(n) == group && (n.IsPlane() || s.Managed && n.Replaced || !s.Managed && !n.Member())
	})
	return cmp.Or(s.Manifest.Group(group).MaxUnavailable, s.Manifest.Rollout.MaxUnavailable).Of(s.roster().sharing[group] - len(others))
}

// LeastBudget is for work on nodes of any group.
func (s *State) LeastBudget() int {
	least := s.Budget("")
	for group := range s.roster().sharing {
		least = min(least, s.Budget(group))
	}
	return least
}

// Workers returns how many of those who share a worker's budget may be unavailable at once, and a blocker for each
// other that is, or may be. Those that pawl has taken are [Host.Taken], and are not among them.
func (e *Evidence) Workers(with Host) (budget int, out Blockers) {
	s := e.s
	for _, n := range s.Active() {
		leavesInService := n.Consent != "" && !s.Unavailable(n) && !s.Cluster.Last.IsNotReady(n.Name())
		switch {
		case n == with.n || n.IsPlane() || s.BudgetGroup(n) != with.BudgetGroup || e.Host(n).Taken() || leavesInService:
		case s.Spares(n):
			out = append(out, s.Unwaived(n.InMaintenance())...)
		case !s.AccountedFor(n) && s.Cluster.Last.IsNotReady(n.Name()): // its join has got further than its last probe shows
			out = append(out, s.Unwaived(Block(Temporary, n, "ready", "it has yet to be seen to join, and its Node is not Ready").Fix("see kubectl describe node %s", n.Name()))...)
		default:
			ills := s.Unwaived(s.Doubts(n))
			out = append(out, ills[:min(len(ills), 1)]...)
		}
	}
	return s.Budget(with.BudgetGroup), append(out, s.Shortages()...)
}
