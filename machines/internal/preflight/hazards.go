package preflight

import (
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/drift"
	"github.com/pawl/pawl/machines/internal/facts"
	"github.com/pawl/pawl/machines/internal/ops"
)

// Hazards sorts what the run's work would run into: what refuses it, and what is only worth a warning.
func Hazards(s *facts.State) (stopping, others facts.Blockers) {
	if len(s.Cluster.Last.Hazards) == 0 {
		return nil, nil
	}
	c := check{s}
	drained := facts.Filter(s.InScope(), func(n *facts.Node) bool { return ops.WillDrain(s, n) })
	exposed := map[events.Exposure]bool{
		events.OnDrain:   drained != nil,
		events.OnUpgrade: slices.ContainsFunc(s.Voters(), func(n *facts.Node) bool { return ops.Needs(s, n, events.UpgradePlane) }),
		events.OnChange:  drained != nil || !drift.SettingsStored(s) || slices.ContainsFunc(s.Listed(), func(n *facts.Node) bool { return ops.Remaining(s, n) != nil }),
	}
	for _, h := range s.Cluster.Last.Hazards {
		n := facts.First(drained, func(n *facts.Node) bool { return n.Known.Name == h.Node })
		if !exposed[h.Meets] || h.Node != "" && n == nil {
			continue
		}
		found := s.Unwaived(facts.About(facts.Unfit, n, h.Blocker))
		if h.Stops && !s.Waived(events.CheckForesight, n) && !c.mayClear(h) {
			stopping = append(stopping, found...)
		} else {
			others = append(others, found...)
		}
	}
	return stopping, others
}

// mayClear reports whether something that the run does first could be a hazard's cure. A refusal must not block that.
func (c check) mayClear(h events.Hazard) bool {
	// The API takes a while to give up on a host that has died, and its drain is then skipped.
	dead := func(n *facts.Node) bool { return !n.Answers() || n.FailingPrograms() != nil || c.NotReady(n) }
	switch {
	case ops.NeedsRepair(c.State), slices.ContainsFunc(c.Condemned(), dead):
		return true
	case h.Check == events.CheckRemovedAPI:
		return false // add-ons are judged as they will be
	}
	grows := slices.ContainsFunc(c.Listed(), func(n *facts.Node) bool { return !n.Member() && c.ToJoin(n) })
	return ops.AddonsDue(c.State) || grows && h.Check != events.CheckBarePods || h.Node != "" && c.Manifest.Rollout.BeforeDrain != nil
}

func (c check) hazards() facts.Blockers {
	stopping, _ := Hazards(c.State)
	return stopping
}

// refusedFlags refuses settings with which a control plane's own programs say that they would not start.
func (c check) refusedFlags() facts.Blockers {
	n := facts.First(c.Planes(), func(n *facts.Node) bool { return len(n.Last().Refusals) > 0 })
	if n == nil || !c.ChangesCluster() {
		return nil
	}
	return facts.About(facts.Conflict, nil, n.Last().Refusals...)
}
