package machines

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pawl/pawl/events"
)

// phases are a rollout's, in order. Each ends on every node before the next begins.
var phases = []events.Step{
	events.Remove, events.RenewCertificates, events.Configure, events.Identify,
	events.Fetch, events.Snapshot, events.UpgradePlane, events.UpgradeKubelet, events.Reboot,
}

// needs tells that a node has a phase of the rollout still to come.
func (s *State) needs(n *node, phase events.Step) bool {
	switch {
	case n.consent != "":
		return phase == events.Remove
	case !n.member() || !n.answers():
		return false
	case phase == events.RenewCertificates:
		return s.renewalDue(n)
	case !s.selected(n), s.run.goal == events.GoalRenew, s.run.options.Origin != nil && (!s.ahead(n) || phase == events.Configure):
		return false
	case s.run.goal == events.GoalReboot:
		return phase == events.Reboot && !n.rebooted
	}
	switch phase {
	case events.Configure:
		return len(s.outdated(n)) > 0
	case events.Identify:
		return s.unidentified(n)
	case events.Fetch:
		return n.facts().Fetched != s.manifest.Kubernetes && (s.behind(n, events.UpgradePlane) || s.behind(n, events.UpgradeKubelet))
	case events.Snapshot:
		// Once any control plane has moved, the state from before is gone.
		untouched := !slices.ContainsFunc(s.voters(), func(p *node) bool {
			return p.facts().Plane != nil && !s.behind(p, events.UpgradePlane) || p.operation == events.UpgradePlane
		})
		return n.isPlane() && untouched && s.run.done[events.Snapshot] == 0
	case events.UpgradePlane, events.UpgradeKubelet:
		return s.behind(n, phase)
	}
	return false
}

// growing tells that some node has yet to join, or to be verified after that.
func (s *State) growing() bool {
	return slices.ContainsFunc(s.restless(), func(n *node) bool {
		return n.consent == "" && (n.state == events.Joined && s.concerns(n) || !n.member() && s.wanted(n) && !unlockable(n) && (n.answers() || !s.accountedFor(n)))
	})
}

// rollout returns the tasks that start on further nodes: control planes one at
// a time, then one worker, then as many as the budget allows.
func (s *State) rollout() []task {
	if s.growing() || !s.furnished() || s.addonTask().step != "" {
		return nil
	}
	r := s.roster()
	for p, phase := range phases {
		var waiting, busy []*node
		for i, n := range r.inScope {
			switch {
			case r.repose[i] != 0:
				if r.repose[i].needs(p) {
					waiting = append(waiting, n)
				}
			case n.step != nil && cmp.Or(n.step.Operation, n.step.Step) == phase, n.operation == phase && s.concerns(n):
				busy = append(busy, n)
			case s.needs(n, phase) && !passedOver(n, phase):
				waiting = append(waiting, n)
			}
		}
		if len(waiting)+len(busy) > 0 {
			return s.turns(phase, waiting, busy)
		}
	}
	return nil
}

func (s *State) turns(phase events.Step, waiting, busy []*node) []task {
	ready := func(n *node) bool {
		// What has stopped is started first, since a changed node gets no restart.
		return n.step == nil && n.fresh() && n.operation == "" && (s.stopped(n) == "" || s.verified(n))
	}
	switch {
	case phase == events.Fetch:
	case slices.ContainsFunc(busy, (*node).isPlane):
		return nil
	default:
		// An unhealthy node goes first where the change may be its cure: it costs no
		// more availability. It is never upgraded.
		slices.SortStableFunc(waiting, func(a, b *node) int {
			return cmp.Or(cmp.Compare(a.role, b.role), cmp.Compare(urgency(a, phase), urgency(b, phase)), strings.Compare(groupOf(a), groupOf(b)))
		})
		waiting = s.window(phase, waiting, busy)
	}
	var tasks []task
	for _, n := range waiting {
		if len(tasks) < maxTasks && ready(n) {
			tasks = append(tasks, s.begin(n, phase))
		}
	}
	return tasks
}

func urgency(n *node, phase events.Step) int {
	switch {
	case n.state != events.Unhealthy:
		return 0
	case phase == events.UpgradeKubelet || phase == events.UpgradePlane:
		return 1
	}
	return -1
}

// window returns those of the waiting nodes whose turn it is.
func (s *State) window(phase events.Step, waiting, busy []*node) []*node {
	if len(waiting) == 0 {
		return nil
	}
	if waiting[0].isPlane() {
		return waiting[:1-min(len(busy), 1)]
	}
	width := s.budget()
	if s.run.done[phase] == 0 || phase == events.Identify {
		width = 1 // the canary
	}
	group := groupOf(waiting[0])
	if len(busy) > 0 {
		group = groupOf(busy[0])
	}
	waiting = slices.DeleteFunc(waiting, func(n *node) bool { return groupOf(n) != group })
	return waiting[:min(len(waiting), max(width-len(busy), 0))]
}

// budget is how many workers may be unavailable at once.
func (s *State) budget() int {
	workers := len(s.inScope())
	for _, n := range s.restless() {
		if n.isPlane() || !n.member() {
			workers--
		}
	}
	return s.manifest.Rollout.MaxUnavailable.Of(workers)
}

func groupOf(n *node) string {
	if node := n.facts().Node; node != nil && !n.isPlane() {
		return node.Group
	}
	return ""
}
