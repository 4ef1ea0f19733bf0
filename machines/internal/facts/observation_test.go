package facts

import (
	"testing"
	"time"

	"github.com/pawl/pawl/events"
)

func TestEvidenceAgesFromWhenItWasAskedFor(t *testing.T) {
	asked := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	var seen Observation[events.HostObserved]
	seen.ask(events.Event{ID: "round", Sequence: 1, Time: asked})
	seen.answer(events.Event{Sequence: 2, Time: asked.Add(time.Minute)}, events.HostObserved{}, events.Moment{})
	for age, want := range map[time.Duration]bool{119 * time.Second: true, 2 * time.Minute: false} {
		if got := seen.Current(asked.Add(age)); got != want {
			t.Errorf("after %v it is current: %v, want %v", age, got, want)
		}
	}
}
