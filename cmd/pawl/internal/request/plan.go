package request

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/pawl/pawl/cmd/pawl/internal/local"
	"github.com/pawl/pawl/cmd/pawl/internal/manifest"
	"github.com/pawl/pawl/cmd/pawl/internal/view"
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/stream"
)

const (
	// minProbeTime is the least that hosts get to answer before a run, since a short
	// --timeout is meant for the run's gates.
	minProbeTime = time.Minute
	// maxProbeTime is within a controller's own limit.
	maxProbeTime = 14 * time.Minute
	// planTimeout is past a controller's limit, so it runs out only if the controller dies.
	planTimeout = 16 * time.Minute
	// progressInterval spaces the lines of progress where there is no terminal.
	progressInterval = 10 * time.Second
)

// Plan probes the manifest's hosts and plans an apply. It changes nothing.
func (r *Runner) Plan(ctx context.Context, m *manifest.Manifest) (plan events.Plan, err error) {
	r.Console.Warn(m.Warnings...)
	err = r.Store.Visit(ctx, func(ctx context.Context, opened *local.Store) error {
		plan, err = r.preview(ctx, opened, m, events.GoalApply, r.Timeout)
		return err
	})
	return plan, err
}

// Inspect is [Runner.Plan] for a command that shows the hosts. It fails if they
// hold a cluster of another name, which would be shown as this one.
func (r *Runner) Inspect(ctx context.Context, m *manifest.Manifest) (events.Plan, error) {
	plan, err := r.Plan(ctx, m)
	refusal := plan.Refusal
	if refusal != nil && len(refusal.Blockers) > 0 && refusal.Blockers[0].Check == events.CheckClusterName {
		err = errors.Join(err, ResultError(*refusal))
	}
	return plan, err
}

// planRun makes the plan that the operator approves.
func (r *Runner) planRun(ctx context.Context, opened *local.Store, m *manifest.Manifest, goal events.Goal) (events.Plan, error) {
	return r.preview(ctx, opened, m, goal, max(r.Timeout, minProbeTime))
}

// preview asks the store's controller what a run would do, and shows progress
// meanwhile. Hosts that have not answered within probeTime are reported as such.
func (r *Runner) preview(ctx context.Context, opened *local.Store, m *manifest.Manifest, goal events.Goal, probeTime time.Duration) (events.Plan, error) {
	ctx, cancel := context.WithTimeout(ctx, planTimeout)
	defer cancel()
	if goal == events.GoalApply {
		if err := m.Upload(ctx, opened.Stream); err != nil {
			return events.Plan{}, err
		}
	}
	screen, onTerminal := r.Console.Err.(*view.Screen)
	if onTerminal {
		done := screen.ShowStatusLine("Looking at " + m.Name + "…")
		defer done()
	}
	var lastPrinted time.Time
	deadline := time.Now().Add(min(probeTime, maxProbeTime))
	progress := func(seen, total int) {
		line := fmt.Sprintf("Looking at %s: %d of %d hosts done, at most %v left", m.Name, seen, total, max(time.Until(deadline), 0).Round(time.Second))
		switch {
		case seen == total:
		case onTerminal:
			screen.ShowStatusLine(line)
		case time.Since(lastPrinted) >= progressInterval:
			lastPrinted = time.Now()
			fmt.Fprintln(r.Console.Err, line)
		}
	}
	ctx = stream.WithAsker(ctx, stream.Asker{Deadline: deadline, Progress: progress})
	return stream.Plan.Ask(ctx, opened.Stream, m.Name, r.Desired(m, goal))
}
