package request

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/cmd/pawl/internal/local"
	"github.com/pawl/pawl/cmd/pawl/internal/manifest"
	"github.com/pawl/pawl/cmd/pawl/internal/view"
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/stream"
)

// A Report is the JSON output of a command that starts a run.
type Report struct {
	// Result is missing if the command detached from the run.
	*events.Result
	Status     events.Status `json:"status"`
	Head       stream.Head   `json:"head,omitzero"`
	Kubeconfig string        `json:"kubeconfig,omitempty"`
}

// printReport prints a run's report, and returns the error for its outcome.
func (r *Runner) printReport(report *Report, advice string) error {
	err := r.Console.Show(report, func(w io.Writer) {
		if report.Head.Hash == "" {
			return // refused before a run began
		}
		report.Status.Blockers = nil // the error has them
		if u := report.Status.Unfinished; u != nil && u.ID == report.Status.Run.ID {
			report.Status.Unfinished = nil
		}
		fmt.Fprintln(r.Console.Err)
		if report.Result != nil {
			view.Status(w, report.Status)
		} else {
			fmt.Fprintf(w, "Run %s has started.\n", report.Status.Run.ID)
		}
		if advice != "" {
			fmt.Fprintf(w, "\n%s\n", advice)
		}
		fmt.Fprintf(w, "Log head: %s (event %d)\n", report.Head.Hash, report.Head.Sequence)
	})
	if report.Result == nil {
		return err
	}
	return errors.Join(err, ResultError(*report.Result))
}

// finish writes the kubeconfig of a run that is done, and prints the report even if that fails.
func (r *Runner) finish(ctx context.Context, opened *local.Store, m *manifest.Manifest, req *Request, report *Report) (err error) {
	var advice string
	switch {
	case report.Result == nil:
		advice = "To follow it: pawl audit --follow --cluster " + m.Name + " --nats " + r.Store.String()
	case report.Outcome != events.Done:
	case req.Kubeconfig.wanted(m):
		advice, err = req.Kubeconfig.write(ctx, opened.Stream, m, events.Desired{Manifest: m.Text, Actor: r.Actor})
		if advice = strings.TrimSpace(req.Advice + "\n" + advice); err == nil {
			report.Kubeconfig = req.Kubeconfig.path(m)
		}
	default:
		advice = req.Advice
	}
	return errors.Join(r.printReport(report, advice), err)
}

// ResultError returns the error for a run's result, or nil if the run is done.
func ResultError(r events.Result) error {
	code := exit.Failed
	switch r.Outcome {
	case events.Done:
		return nil
	case events.Refused:
		code = exit.Invalid
	case events.Halted, events.Superseded:
		code = exit.Halted
	case events.LockedOut:
		code = exit.Locked
	}
	return exit.With(code, errors.New(view.Result(r)))
}
