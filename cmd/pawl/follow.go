package main

import (
	"context"
	"errors"
	"strings"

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

func (a *app) follower(state *machines.State) follower {
	if screen, ok := a.errw.(*view.Screen); ok && !a.verbose {
		return view.NewLive(screen, state)
	}
	return view.NewProgress(a.errw, state, a.verbose)
}

// follow shows the run that answers a request until it ends, or with detach until it starts.
func (a *app) follow(ctx context.Context, store *local.Store, state *machines.State, head stream.Head, request string, detach bool) (*runReport, error) {
	var (
		cluster = state.Status().Cluster
		shown   = a.follower(state)
		run     string
		report  *runReport
		refusal error
		// own is the status under the run's manifest, if that was for the run alone.
		own *events.Status
	)
	err := store.Stream.Follow(ctx, cluster, head, func(r stream.Record) bool {
		switch data := r.Data.(type) {
		case events.DesiredRefused:
			if r.Cause == request && data.Code == events.NotApproved {
				report = &runReport{Result: outOfDate(data)}
			} else if r.Cause == request {
				refusal = desired.Problems(data.Problems)
			}
		case events.ManifestReinstated:
			if r.Run == run {
				own = new(state.Checked())
			}
		case events.RunStarted:
			if r.Cause == request {
				if run = r.Run; detach {
					report = &runReport{Head: r.Head}
				}
			}
		case events.RunFinished:
			if r.Run == run {
				report = &runReport{Result: &data.Result, Head: r.Head}
			}
		}
		shown.Take(r.Event, run != "")
		return report == nil && refusal == nil
	})
	shown.Close()
	switch interrupted := errors.Is(context.Cause(ctx), context.Canceled); {
	case interrupted && a.served():
		return nil, exit(exitHalted, errors.New("no longer following the run. pawl status shows how it ends"))
	case interrupted:
		return nil, exit(exitHalted, errors.New("interrupted. Steps that had started go on on their hosts, and the same command finishes the job"))
	case report == nil:
	case own != nil:
		ended := state.Status()
		report.Status = *own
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
