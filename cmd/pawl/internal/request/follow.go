package request

import (
	"context"
	"errors"
	"strings"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/cmd/pawl/internal/local"
	"github.com/pawl/pawl/cmd/pawl/internal/view"
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/events/stream"
	"github.com/pawl/pawl/machines"
)

// A follower keeps a state up to date, and shows the run.
type follower interface {
	Take(e events.Event, show bool)
	Close()
}

func (r *Runner) follower(state *machines.State) follower {
	if screen, ok := r.Console.Err.(*view.Screen); ok && !r.Console.Verbose {
		return view.NewLive(screen, state)
	}
	return view.NewProgress(r.Console.Err, state, r.Console.Verbose)
}

// follow shows the run that answers a request until it ends, or with detach until it starts.
func (r *Runner) follow(ctx context.Context, opened *local.Store, state *machines.State, head stream.Head, request string, detach bool) (*Report, error) {
	var (
		cluster = state.Status().Cluster
		shown   = r.follower(state)
		run     string
		report  *Report
		refusal error
		// underOwnManifest is the status under the run's manifest, if that applied to this run only.
		underOwnManifest *events.Status
	)
	err := opened.Stream.Follow(ctx, cluster, head, func(record stream.Record) bool {
		switch data := record.Data.(type) {
		case events.DesiredRefused:
			if record.Cause == request && data.Code == events.NotApproved {
				report = &Report{Result: outOfDate(data)}
			} else if record.Cause == request {
				refusal = desired.Problems(data.Problems)
			}
		case events.ManifestReinstated:
			if record.Run == run {
				underOwnManifest = new(state.Checked())
			}
		case events.RunStarted:
			if record.Cause == request {
				run = record.Run
				if detach {
					report = &Report{Head: record.Head}
				}
			}
		case events.RunFinished:
			if record.Run == run {
				report = &Report{Result: &data.Result, Head: record.Head}
			}
		}
		shown.Take(record.Event, run != "")
		return report == nil && refusal == nil
	})
	shown.Close()
	switch interrupted := errors.Is(context.Cause(ctx), context.Canceled); {
	case interrupted && r.Store.Served():
		return nil, exit.With(exit.Halted, errors.New("no longer following the run. pawl status shows how it ends"))
	case interrupted:
		return nil, exit.With(exit.Halted, errors.New("interrupted. Steps that had started go on on their hosts, and the same command finishes the job"))
	case report == nil:
	case underOwnManifest != nil:
		ended := state.Status()
		report.Status = *underOwnManifest
		report.Status.Run, report.Status.Unfinished, report.Status.Blockers = ended.Run, ended.Unfinished, ended.Blockers
	case report.Result != nil && run != "":
		report.Status = state.Checked()
	default:
		report.Status = state.Status()
	}
	return report, errors.Join(err, refusal)
}

// outOfDate is the result of a request that a served controller refused because of its approval.
func outOfDate(refused events.DesiredRefused) *events.Result {
	result := &events.Result{Outcome: events.Halted, Code: refused.Code}
	for _, p := range refused.Problems {
		node, check, named := strings.Cut(p.Path, ": ")
		if !named {
			node, check = "", p.Path
		}
		result.Blockers = append(result.Blockers, events.Blocker{Node: node, Check: check, Saw: p.Message})
	}
	return result
}
