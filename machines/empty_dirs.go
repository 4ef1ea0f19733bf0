package machines

import (
	"slices"

	"github.com/pawl/pawl/events"
)

// drainSurvey returns what to ask about the pods before the first change, or nil if the run drains no node.
func (s *State) drainSurvey() *events.DrainSurvey {
	o := s.run.options
	if s.run.changed || s.run.goal != events.GoalApply && s.run.goal != events.GoalReboot {
		return nil
	}
	return &events.DrainSurvey{
		Always:  s.run.goal == events.GoalReboot || len(o.Prune)+len(o.Replace) > 0,
		Version: s.manifest.Kubernetes,
		Allowed: s.manifest.Rollout.DeleteEmptyDirData,
	}
}

// emptyDirLosses refuses a run whose drains would delete data that nobody has given up.
func (s *State) emptyDirLosses(surveyed []events.EmptyDirs) []blocker {
	if len(surveyed) == 0 {
		return nil
	}
	var found []blocker
	for _, n := range s.inScope() {
		i := slices.IndexFunc(surveyed, func(d events.EmptyDirs) bool { return d.Node == n.settled.name })
		if i >= 0 && s.willDrain(n) {
			refusal := surveyed[i].Refusal(s.manifest.Rollout.DeleteEmptyDirData)
			found = append(found, block(unfit, n, events.CheckEmptyDir, "%s", refusal.Message).fix("%s", refusal.Fix))
		}
	}
	return s.unwaived(found)
}

// willDrain tells that the run is to drain a node. One that is broken and is to
// be wiped does not count, since its pods' data must not stand in the way of its cure.
func (s *State) willDrain(n *node) bool {
	if s.hosted {
		outdated := s.stale(n) || older(n.worker.Version, s.manifest.Kubernetes)
		return !n.isPlane() && s.selected(n) && idle(n) && outdated && n.worker.Health.OK
	}
	if n.consent != "" {
		return s.drains(events.Remove) && !s.notReady(n)
	}
	return slices.ContainsFunc([]events.Step{events.UpgradeKubelet, events.Reboot}, func(operation events.Step) bool {
		return s.drains(operation) && s.needs(n, operation)
	})
}
