package ops

import (
	"cmp"
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/drift"
	"github.com/pawl/pawl/machines/internal/facts"
	"github.com/pawl/pawl/machines/internal/steps"
)

// An upgrade begins once the control planes and one worker have fetched their release, and the other
// workers have shown that they can. Those fetch while the control planes upgrade, and before any drain.

var fetch = &rollout{
	name: events.Fetch, pace: urgentFirst, everyPlane: true, stages: []stage{checkFetch, download}, due: unfetched, beside: fetchesBeside,
	needed: func(s *facts.State, n *facts.Node) bool {
		fetched := n.Last().Fetched == s.Manifest.Kubernetes && !n.IsPlane() && !n.MustCatchUp(s.Manifest.Kubernetes.Minor)
		return upgrades(s, n) && !fetched && (drift.PlaneBehind(s, n) || drift.KubeletBehind(s, n))
	},
}

// besideWidth is how many workers fetch beside the control planes, which must not be left short of steps, mirror or network.
func (p *plan) besideWidth() int { return min(max(len(p.InScope())/5, 1), MaxTasks/4) }

func unfetched(s *facts.State, n *facts.Node) bool {
	release := drift.ToFetch(s, n)
	return !release.IsZero() && n.Last().Fetched != release
}

// mayFetchLater reports whether a node's fetch can wait until the control planes upgrade. They must stay in service meanwhile.
func (p *plan) mayFetchLater(n *facts.Node) bool {
	if p.fetchesFirst == nil {
		voters := p.Voters()
		upgrading := slices.ContainsFunc(voters, func(n *facts.Node) bool {
			return n.Turn.Operation == events.UpgradePlane || rolloutOf(events.UpgradePlane).needsNow(p.State, n)
		})
		all := !upgrading || len(voters) < 3 || slices.ContainsFunc(voters, p.IsEndpoint) || p.Manifest.Mirrors.Push
		canary := facts.First(p.Listed(), func(n *facts.Node) bool {
			return !n.IsPlane() && !n.Unlockable() && Needs(p.State, n, events.UpgradeKubelet)
		})
		p.fetchesFirst = func(n *facts.Node) bool { return all || n.IsPlane() || n == canary }
	}
	return !p.fetchesFirst(n)
}

func fetchesBeside(p *plan, n *facts.Node) bool {
	return n.Did(events.CheckFetch) && p.mayFetchLater(n)
}

// urgentFirst starts the fetches that can wait only after the others. They need the API, which says where the images are.
func urgentFirst(r *rollout, p *plan, waiting, busy []*facts.Node) []*facts.Node {
	if p.rolling {
		return slices.DeleteFunc(waiting, func(n *facts.Node) bool { return r.beside(p, n) })
	}
	if waiting != nil && (!p.Cluster.Last.API.OK || p.Via(nil) == nil) {
		return nil
	}
	return waiting[:min(len(waiting), max(p.besideWidth()-len(busy), 0))]
}

func checkFetch(t turn) *steps.Task {
	return do(events.CheckFetch, t.n, "see that it has room for Kubernetes %s, and can download it", drift.ToFetch(t.State, t.n)).
		If(!t.n.Did(events.CheckFetch) && t.mayFetchLater(t.n))
}

func download(t turn) *steps.Task {
	return do(events.Fetch, t.n, "download Kubernetes %s and its images", cmp.Or(drift.ToFetch(t.State, t.n), t.Hop()))
}
