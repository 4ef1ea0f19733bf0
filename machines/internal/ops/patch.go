package ops

import (
	"cmp"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/facts"
	"github.com/pawl/pawl/machines/internal/steps"
)

// Every host is asked for its updates before any is drained, so that a broken repository stops the run there.
var checkUpdates = &rollout{
	name: events.CheckUpdates, pace: func(_ *rollout, _ *plan, waiting, _ []*facts.Node) []*facts.Node { return waiting },
	needed: func(s *facts.State, n *facts.Node) bool {
		return toPatch(s, n) && !n.Did(events.CheckUpdates) && n.Turn.Operation != events.Patch
	},
	stages: []stage{func(t turn) *steps.Task {
		return do(events.CheckUpdates, t.n, "see which of its packages have updates")
	}},
}

var patch = &rollout{
	name: events.Patch, pace: planesThenCanary, notOnSick: true, windUp: returnToService,
	needed: func(s *facts.State, n *facts.Node) bool {
		return toPatch(s, n) && (!n.Did(events.CheckUpdates) || !n.Fresh() || n.Last().Updates != "" || n.Last().RebootRequired)
	},
	stages: []stage{beforeDrain, drain, afterDrain, func(t turn) *steps.Task {
		return t.do(events.Patch, "update %s, and reboot if the host asks for it", cmp.Or(t.n.Last().Updates, "nothing"))
	}},
}

func toPatch(s *facts.State, n *facts.Node) bool {
	return s.Run.Goal == events.GoalPatch && s.Selected(n) && !n.Did(events.Patch)
}
