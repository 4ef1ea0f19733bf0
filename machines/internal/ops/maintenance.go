package ops

import (
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/facts"
	"github.com/pawl/pawl/machines/internal/steps"
)

var startMaintenance = &rollout{
	name: events.StartMaintenance, pace: oneAtATime, windUp: returnToService,
	needed: func(s *facts.State, n *facts.Node) bool { return s.Run.Goal == events.GoalMaintain && s.Selected(n) },
	stages: []stage{beforeDrain, drain, afterDrain, func(t turn) *steps.Task {
		return t.do(events.StartMaintenance, "mark it, so that every run leaves it alone")
	}},
}

// setApart is for a node that may be in just the trouble that needs the work: one that can take no step,
// and is marked through the API alone, or one in the middle of another change, which is left as it is.
func setApart(p *plan, n *facts.Node) *steps.Task {
	midway := n.InTurn() && n.Turn.Operation != events.StartMaintenance && p.Via(nil) != nil
	if n.Lockable() && !midway || !p.AccountedFor(n) || !startMaintenance.needed(p.State, n) {
		return nil
	}
	return startMaintenance.begin(p, n)
}

// endMaintenance only winds up the turns that takeBack begins.
var endMaintenance = &rollout{name: events.EndMaintenance, needed: func(*facts.State, *facts.Node) bool { return false }, pace: oneAtATime, windUp: returnToService}

func toTakeBack(s *facts.State, n *facts.Node) bool {
	return s.Run.Goal == events.GoalEndMaintenance && s.Selected(n) && n.Maintenance() != nil
}

// takeBack asks only that the host answers. It may have been reinstalled, or need an apply to be healthy again.
func takeBack(p *plan, n *facts.Node) *steps.Task {
	switch {
	case !toTakeBack(p.State, n):
		return nil
	case p.Via(nil) == nil || OutOfSpace(p.State): // its repair may be what brings the API back
		p.wait(n.InMaintenance())
		return nil
	case !n.Member():
		return do(events.EndMaintenance, n, "take its mark off, so that an apply can join it")
	}
	return in(events.EndMaintenance, do(events.EndMaintenance, n, "take its mark off"))
}
