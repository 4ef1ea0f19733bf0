package main

import (
	"testing"

	"github.com/pawl/pawl/events"
)

// The numbers are spelled out because scripts depend on them.
func TestEachOutcomeHasItsExitCode(t *testing.T) {
	if err := resultError(events.Result{Outcome: events.Done}); err != nil {
		t.Errorf("a run that is done is the error %v", err)
	}
	for outcome, want := range map[events.Outcome]int{
		events.Failed:     1,
		events.Refused:    2,
		events.Halted:     3,
		events.Superseded: 3,
		events.LockedOut:  4,
		"from the future": 1,
	} {
		if got := exitCode(resultError(events.Result{Outcome: outcome})); got != want {
			t.Errorf("%s exits %d, want %d", outcome, got, want)
		}
	}
}
