package sim

import (
	"testing"

	"github.com/pawl/pawl/events"
)

func TestClaimRedeliveredInTheNextRun(t *testing.T) {
	s := NewTranscript()
	play(t, s, "given cp1")
	claim := events.Event{ID: "claim", Data: events.StepClaimed{StepRef: events.StepRef{ID: "old", Step: events.Lock}}}
	s.decide(claim)
	play(t, s, "apply")
	if batch := s.decide(claim); len(batch) > 0 {
		t.Errorf("the claim was answered again: %+v", batch)
	}
}

func TestProgressRedelivered(t *testing.T) {
	s := NewTranscript()
	play(t, s, "list cp1\nhold prepare cp1 launched\napply 0s")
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
