package request

import (
	"bufio"
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"sync"

	"github.com/pawl/pawl/cmd/pawl/internal/local"
	"github.com/pawl/pawl/cmd/pawl/internal/manifest"
	"github.com/pawl/pawl/cmd/pawl/internal/store"
	"github.com/pawl/pawl/cmd/pawl/internal/view"
	"github.com/pawl/pawl/events"
)

// converge shows the plan, gets approval, starts a run and follows it to its end.
// If the run finds work that the plan did not show, it plans and asks again.
func (r *Runner) converge(ctx context.Context, opened *local.Store, m *manifest.Manifest, req *Request) (*Report, error) {
	if req.plan == nil {
		req.plan = func(ctx context.Context, opened *local.Store, m *manifest.Manifest) (events.Plan, error) {
			return r.planRun(ctx, opened, m, req.Goal)
		}
	}
	if m.HasUnreadAddons() {
		state, _, err := store.Replay(ctx, opened.Stream, m.Name, nil)
		if err == nil {
			err = m.KeepAddons(state.InForce().Addons)
		}
		if err != nil {
			return nil, err
		}
	}
	opened.Act = sync.OnceFunc(opened.Act)
	for answers := bufio.NewReader(r.Console.In); ; {
		plan, err := req.plan(ctx, opened, m)
		if err != nil {
			return nil, err
		}
		if plan.Refusal != nil {
			return &Report{Result: plan.Refusal, Status: plan.Status}, nil
		}
		view.Plan(r.Console.Err, plan)
		if r.needsAnswer(req, plan) {
			if err := r.approve(ctx, answers, m.Name, req.Goal); err != nil {
				return nil, err
			}
		}
		report, err := r.submit(ctx, opened, m, req, plan.Approval)
		if err != nil {
			return nil, err
		}
		planOutdated := report.Result != nil && report.Code == events.NotApproved
		if req.Yes || !planOutdated {
			return report, nil
		}
		fmt.Fprintf(r.Console.Err, "\n%s\n\n", view.PlanOutdated(*report.Result))
	}
}

// submit asks for a run that keeps to an approval, and follows it.
func (r *Runner) submit(ctx context.Context, opened *local.Store, m *manifest.Manifest, req *Request, approval *events.Approval) (*Report, error) {
	if err := m.Upload(ctx, opened.Stream); err != nil {
		return nil, err
	}
	state, head, err := store.Replay(ctx, opened.Stream, m.Name, nil)
	if err != nil {
		return nil, err
	}
	want := r.Desired(m, req.Goal)
	want.Approval = approval
	if approval != nil && req.Yes && req.Goal != events.GoalBackup {
		approval.Supersedes = events.Any // of two pipelines, the later one wins
	}
	var report *Report
	id := strings.ToLower(rand.Text())
	err = opened.Stream.UnlessDeclined(ctx, m.Name, id, func(ctx context.Context) (err error) {
		// The request is published before the services start, so that it supersedes an
		// interrupted run before that run can take a step.
		if err := opened.Stream.SubmitAs(ctx, m.Name, id, want); err != nil {
			return err
		}
		r.Signals.onFirst.Store(new(func() {
			if _, err := opened.Stream.Submit(ctx, m.Name, events.Interrupted{Actor: want.Actor}); err != nil {
				r.Console.Logger().Error("the run was not stopped", "error", err)
			}
		}))
		defer r.Signals.onFirst.Store(nil)
		opened.Act()
		report, err = r.follow(ctx, opened, state, head, id, req.Detach)
		return err
	})
	return report, err
}
