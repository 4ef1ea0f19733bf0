package request

import (
	"context"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/cmd/pawl/internal/local"
	"github.com/pawl/pawl/cmd/pawl/internal/manifest"
	"github.com/pawl/pawl/cmd/pawl/internal/view"
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/events/stream"
)

// The numbers are spelled out because scripts depend on them.
func TestEachOutcomeHasItsExitCode(t *testing.T) {
	if err := ResultError(events.Result{Outcome: events.Done}); err != nil {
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
		if got := exit.Code(ResultError(events.Result{Outcome: outcome})); got != want {
			t.Errorf("%s exits %d, want %d", outcome, got, want)
		}
	}
}

func TestARunsHeadIsPrintedThoughItsKubeconfigIsNotWritten(t *testing.T) {
	var out strings.Builder
	r := &Runner{Console: &view.Console{Out: &out, Err: io.Discard}}
	m := &manifest.Manifest{Cluster: &desired.Cluster{Name: "prod"}}
	report := &Report{Result: &events.Result{Outcome: events.Done}, Head: stream.Head{Sequence: 7, Hash: "cc8a63"}}
	check(t, stateFolder(t).Visit(t.Context(), func(ctx context.Context, opened *local.Store) error {
		// The manifest has no text, so the controller refuses to fetch a kubeconfig.
		err := r.finish(ctx, opened, m, &Request{Kubeconfig: new(KubeconfigFile)}, report)
		if !strings.Contains(fmt.Sprint(err), "its kubeconfig was not written") {
			t.Errorf("got %v", err)
		}
		return nil
	}))
	if !strings.Contains(out.String(), "Log head: cc8a63 (event 7)") {
		t.Errorf("the report has no head:\n%s", &out)
	}
}
