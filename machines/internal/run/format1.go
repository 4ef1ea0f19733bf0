package run

import (
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/facts"
	"github.com/pawl/pawl/machines/internal/steps"
)

// format is that of the events which this package writes.
const format = 2

// Apply folds the next event of a log into the state.
//
// Format 1 left two things unsaid, which are filled in here: a step's effects, and
// what followed from a cloud's answer. Its stored samples pin the result.
func Apply(s *facts.State, e events.Event) {
	if r, ok := e.Data.(events.StepRequested); ok && s.Run != nil && s.Run.Format < format && r.Effects == nil {
		r.Effects = steps.Effects(s, &r)
		e.Data = r
	}
	s.Apply(e)
	if seen, ok := e.Data.(events.CloudObserved); ok && s.Run != nil && s.Run.Format < format && seen.Fault == nil && !s.Managed {
		e.Data = events.ServersAssigned{Servers: assignments(s)}
		s.Apply(e)
		e.Data = events.ServersMissing{Nodes: unaddressable(s, e.Time)}
		s.Apply(e)
	}
}
