package main

import (
	"context"
	"os"
	"time"

	"github.com/pawl/pawl/cmd/pawl/internal/actor"
	"github.com/pawl/pawl/cmd/pawl/internal/local"
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/events/stream"
)

// planTimeout is past a controller's own, so it runs out only if that one dies.
const planTimeout = 16 * time.Minute

func whoAsks() events.Actor { return actor.Current(os.Getenv, version()) }

func (a *app) desire(m *manifest, goal events.Goal) events.Desired {
	return events.Desired{
		Manifest: m.text,
		Goal:     goal,
		Timeout:  desired.Duration(a.patience),
		Actor:    whoAsks(),
		Options:  a.options,
	}
}

// preview asks the store's controller what a run would do.
func (a *app) preview(ctx context.Context, store *local.Store, m *manifest, goal events.Goal) (events.Plan, error) {
	ctx, cancel := context.WithTimeout(ctx, planTimeout)
	defer cancel()
	ctx, done := a.showLook(ctx, m.Name)
	defer done()
	return stream.Plan.Ask(ctx, store.Stream, m.Name, a.desire(m, goal))
}

// ofAnotherCluster is the error for a plan whose hosts hold a cluster of another name, or nil.
func ofAnotherCluster(plan events.Plan) error {
	if r := plan.Refusal; r != nil && len(r.Blockers) > 0 && r.Blockers[0].Check == events.CheckClusterName {
		return resultError(*r)
	}
	return nil
}

// look probes the manifest's hosts and plans an apply.
func (a *app) look(ctx context.Context, m *manifest) (plan events.Plan, err error) {
	a.warn(m.warnings...)
	err = a.visit(ctx, func(ctx context.Context, store *local.Store) error {
		plan, err = a.preview(lookWithin(ctx, a.timeout), store, m, events.GoalApply)
		return err
	})
	return plan, err
}
