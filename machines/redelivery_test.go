package machines_test

import (
	"testing"

	"github.com/pawl/pawl/events"
)

func TestClaimRedeliveredInTheNextRun(t *testing.T) {
	s := newSim(t, "cp1")
	mustFinish(s, events.GoalApply)
	claim := events.Event{ID: "claim", Data: events.StepClaimed{StepRef: events.StepRef{ID: "old", Step: events.Lock}}}
	s.decide(claim)
	mustFinish(s, events.GoalApply)
	if batch := s.decide(claim); len(batch) > 0 {
		t.Errorf("the claim was answered again: %+v", batch)
	}
}

func TestProgressRedelivered(t *testing.T) {
	s := newSim(t, "cp1")
	s.mishaps = []*mishap{{step: events.Prepare, times: 1, strike: func(j *job) { j.held = true }}}
	s.submit(events.GoalApply)
	s.pass(0)
	ref := events.StepRef{ID: s.running[0].ID, Step: events.Prepare}
	reports := []events.Event{
		{ID: "first", Source: events.Executor, Data: events.StepProgressed{StepRef: ref, Message: "downloading"}},
		{ID: "second", Source: events.Executor, Data: events.StepProgressed{StepRef: ref, Message: "pulling"}},
	}
	s.decide(reports...)
	if batch := s.decide(reports...); len(batch) > 0 {
		t.Errorf("the reports were logged again: %+v", batch)
	}
}
