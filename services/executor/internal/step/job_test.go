package step

import (
	"errors"
	"testing"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/internal/remote"
)

func TestOutcome(t *testing.T) {
	w := &Work{StepRequested: events.StepRequested{ID: "r1-7"}}
	if err := w.outcome("exit 0", "pawl-error: only a warning\n"); err != nil {
		t.Errorf("exit 0 is the error %v", err)
	}
	const read = "read /var/lib/pawl/jobs/r1-7/output on the host"
	for _, tt := range []struct {
		state, output string
		want          events.Fault
	}{
		{"exit 2", "pawl: pulling\none\ntwo\n", events.Fault{Kind: events.Permanent, Message: "its script exited with status 2", Output: "one\ntwo", Fix: read}},
		{"exit 1", "one\n\npawl-error: no disk\npawl-fix: add one\n", events.Fault{Kind: events.Permanent, Message: "no disk", Output: "one", Fix: "add one"}},
		{"exit 75", "pawl-error: apt is busy\npawl-fix: wait\n", events.Fault{Kind: events.Transient, Message: "apt is busy", Fix: "wait"}},
		{"exit 124", "", events.Fault{Kind: events.Permanent, Message: "it was stopped after 45m0s", Fix: read}},
		{"exit 137", "", events.Fault{Kind: events.Uncertain, Message: "it was killed by signal 9", Fix: read}},
	} {
		if got := remote.Fault(w.outcome(tt.state, tt.output)); *got != tt.want {
			t.Errorf("%s is %#v, want %#v", tt.state, *got, tt.want)
		}
	}
	for _, state := range []string{"lost", "", "exit ", "exit zero"} {
		if err := w.outcome(state, ""); !errors.Is(err, errInterrupted) {
			t.Errorf("%q is %v, want an unknown outcome", state, err)
		}
	}
}
