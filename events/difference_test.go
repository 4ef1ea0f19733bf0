package events_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

func TestWhatIsRevealedIsKeptWholeOrNotAtAll(t *testing.T) {
	hidden, parts := []desired.Change{{Path: "a"}, {Path: "z"}}, []desired.Change{{Path: "a.b"}, {Path: "a.c"}, {Path: "z"}}
	if got := events.FitDifferences([]events.Difference{{Changes: hidden, Revealed: parts}})[0]; !slices.Equal(got.Revealed, parts) {
		t.Errorf("revealed %v, want %v", got.Revealed, parts)
	}
	parts[0].To = strings.Repeat("x", 1<<20)
	if got := events.FitDifferences([]events.Difference{{Changes: hidden, Revealed: parts}})[0]; got.Revealed != nil || !slices.Equal(got.Changes, hidden) {
		t.Errorf("kept %d revealed changes beside %v", len(got.Revealed), got.Changes)
	}
}
