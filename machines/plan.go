package machines

import (
	"slices"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// A Preview is a run on a copy of the state, which nothing will execute.
type Preview struct {
	// Probes are the requests whose answers [Preview.Plan] needs.
	Probes []events.Event

	state   *State
	now     time.Time
	lastRun *events.RunStatus
	changes []desired.Change
}

// Preview begins a run on a copy of s. Its error is a [desired.Problems].
func (s *State) Preview(now time.Time, want events.Desired) (*Preview, error) {
	p := &Preview{state: s.idle(), now: now, lastRun: s.Status().Run}
	batch, _ := p.state.Decide(now, events.Event{ID: "preview", Data: want})
	for _, e := range batch {
		switch data := e.Data.(type) {
		case events.DesiredRefused:
			return nil, desired.Problems(data.Problems)
		case events.RunStarted:
			p.changes = data.Changes
		case events.ProbeRequested:
			p.Probes = append(p.Probes, e)
		}
	}
	return p, nil
}

// Plan runs the preview to its end from the probes' answers, with the same
// decisions as a real run. It assumes that each step succeeds.
func (p *Preview) Plan(answers []events.Event) events.Plan {
	s := p.state
	// Waiting changes no step, so a plan does not wait for checks to hold or time to run out.
	s.run.options.StopAfter, s.run.timeout = 0, maxAge
	s.manifest.Rollout.Checks = slices.Clone(s.manifest.Rollout.Checks)
	for i := range s.manifest.Rollout.Checks {
		s.manifest.Rollout.Checks[i].For = 0
	}
	batch, wake := s.Decide(p.now, answers...)
	plan := events.Plan{Status: s.Status(), Changes: p.changes, Steps: []events.PlannedStep{}}
	plan.Status.Run = p.lastRun

	w := imagine(s)
	for waits := 0; s.run.result == nil; {
		var inputs []events.Event
		for _, e := range batch {
			inputs = append(inputs, w.respond(e)...)
			if start, ok := e.Data.(events.StepStarted); ok && start.Step != events.Lock {
				st := s.steps[start.ID]
				plan.Steps = append(plan.Steps, events.PlannedStep{Node: e.NodeName, Step: st.Step, Reason: st.Reason, Downtime: s.downtime(st)})
			}
		}
		if len(inputs) == 0 && wake.After(p.now) {
			// The run would wait here: first for a repair to fall due, and then for
			// its gates. Show what follows if they open.
			if waits++; waits%2 == 0 {
				for _, b := range s.run.blockers {
					if !slices.Contains(plan.Blockers, b) {
						plan.Blockers = append(plan.Blockers, b)
					}
				}
				if waits > 2 {
					if len(plan.Blockers) == 0 {
						plan.Blockers = publish([]blocker{awaiting(nil)}) // unknown is not idle
					}
					return plan
				}
				w.hope()
			}
			p.now = p.now.Add(maxPause)
		}
		batch, wake = s.Decide(p.now, inputs...)
	}
	if result := s.run.result; result.Outcome == events.Failed || result.Outcome == events.Refused {
		plan.Refusal = result
	}
	return plan
}

// Planes returns a request that names the control planes and no target.
func (p *Preview) Planes() events.ProbeRequested { return p.state.inquiry() }
