package services_test

import (
	"testing"

	"github.com/pawl/pawl/events"
)

// tell publishes an operator's word, and waits until it is logged.
func (s *store) tell(request events.Data) {
	s.t.Helper()
	id, err := s.Submit(s.ctx, cluster, request)
	check(s.t, err)
	await(s, func(e events.Event, _ events.Data) bool { return e.Cause == id })
}

func TestAPauseLetsAStepEndAndHoldsTheNext(t *testing.T) {
	h, s := newHosts(t), newStore(t)
	release := hold(t, h.cp1, events.Init)
	run := s.ask(h.desire())
	midStep(s, h.cp1, events.Init)

	s.tell(events.Paused{Reason: "lunch"})
	release()
	ended := await(s, func(_ events.Event, f events.StepFinished) bool { return f.Step == events.Init && f.Fault == nil })
	await(s, func(e events.Event, _ events.HostObserved) bool { return e.Sequence > ended.Sequence })
	wantJobs(t, h.cp1, events.Prepare, events.Init)

	s.tell(events.Resumed{})
	s.ends(run, events.Done, "")
	h.wantBuiltOnce(s)
}

func TestAnInterruptionLetsAStepEndAndHoldsOnlyItsOwnRun(t *testing.T) {
	h, s := newHosts(t), newStore(t)
	release := hold(t, h.cp1, events.Init)
	run := s.ask(h.desire())
	midStep(s, h.cp1, events.Init)

	s.tell(events.Interrupted{})
	release()
	s.ends(run, events.Halted, events.RunInterrupted)
	wantJobs(t, h.cp1, events.Prepare, events.Init)
	if owner := h.cp1.Owner(); owner != "" {
		t.Errorf("the run left the lock %q behind", owner)
	}

	s.apply(h.desire())
	h.wantBuiltOnce(s)
}
