package ops

import (
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/facts"
	"github.com/pawl/pawl/machines/internal/steps"
)

var reboot = &rollout{
	name: events.Reboot, pace: planesThenCanary,
	needed: func(s *facts.State, n *facts.Node) bool {
		return s.Run.Goal == events.GoalReboot && s.Selected(n) && !n.Rebooted
	},
	stages: []stage{beforeDrain, drain, afterDrain, func(t turn) *steps.Task { return t.do(events.Reboot, "reboot the host") }},
	windUp: returnToService,
}
