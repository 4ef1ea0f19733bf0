package sim

import (
	"testing"

	"github.com/pawl/pawl/events"
)

func TestPlanWithoutAnswersIsNotIdle(t *testing.T) {
	s := NewTranscript()
	s.list("cp1")
	preview, err := s.state.Preview(s.now, s.desire(events.GoalApply))
	if err != nil {
		t.Fatal(err)
	}
	if preview.Plan().Idle() {
		t.Error("no host was looked at, and the plan finds nothing to do")
	}
}
