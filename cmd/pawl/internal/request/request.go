// Package request takes what an operator asks of a cluster from its plan, through
// approval, to the end of its run.
package request

import (
	"context"
	"time"

	"github.com/spf13/pflag"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/cmd/pawl/internal/local"
	"github.com/pawl/pawl/cmd/pawl/internal/manifest"
	"github.com/pawl/pawl/cmd/pawl/internal/store"
	"github.com/pawl/pawl/cmd/pawl/internal/view"
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// A Runner sends requests to the controller of a store.
type Runner struct {
	Store     *store.Location
	Console   *view.Console
	Manifests *manifest.Loader
	Signals   *Signals
	Actor     events.Actor
	// Timeout is how long hosts get to answer a probe.
	Timeout time.Duration
	// GateTimeout is how long a run waits at one gate. If it is zero, the controller chooses.
	GateTimeout time.Duration
	// Options are those of the run, or of the one that is planned.
	Options events.Options

	// binding is the approval of a saved plan, to which a preview must keep.
	binding *events.Approval
}

// A Request is a run that a command asks for.
type Request struct {
	Goal events.Goal
	// Yes goes ahead without asking, and Detach returns once the run has started.
	Yes, Detach bool
	// Kubeconfig, if set, is written once the run is done.
	Kubeconfig *KubeconfigFile
	// Advice is printed once the run is done.
	Advice string

	// plan, if set, takes the place of the usual preview.
	plan func(context.Context, *local.Store, *manifest.Manifest) (events.Plan, error)
}

// AddFlags adds the flags of every command that asks before it starts a run.
func (req *Request) AddFlags(flags *pflag.FlagSet) {
	flags.BoolVarP(&req.Yes, "yes", "y", false, "go ahead without asking")
	flags.BoolVar(&req.Detach, "detach", false, "with --nats, return once the run has started")
}

// Desired returns the message that asks a controller for a goal.
func (r *Runner) Desired(m *manifest.Manifest, goal events.Goal) events.Desired {
	return events.Desired{Manifest: m.Text, Goal: goal, Timeout: desired.Duration(r.GateTimeout), Actor: r.Actor, Options: r.Options, Approval: r.binding}
}

// Run loads the manifest, carries out the request and prints the report.
func (r *Runner) Run(ctx context.Context, req *Request) error {
	if req.Detach && !r.Store.Served() {
		return exit.BadInput("--detach needs --nats: without it the run is in this process")
	}
	m, err := r.Manifests.Load(ctx, r.Store.Served())
	if err == nil && req.Kubeconfig != nil {
		err = req.Kubeconfig.check(ctx, m)
	}
	if err != nil {
		return err
	}
	if req.Goal == events.GoalApply {
		r.Console.Warn(m.Warnings...)
	}
	if r.needsAddons(req.Goal) {
		if err := m.Pack(ctx); err != nil {
			return err
		}
	}
	return r.Store.Own(ctx, m.Name, func(ctx context.Context, opened *local.Store) error {
		report, err := r.converge(ctx, opened, m, req)
		if err != nil {
			return err
		}
		return r.finish(ctx, opened, m, req, report)
	})
}

// needsAddons reports whether the add-ons must be packed for a goal. A recovery
// should not wait for a chart's repository. But a restore's manifest stays in
// force, add-ons and all, and a served controller acts on it later.
func (r *Runner) needsAddons(goal events.Goal) bool {
	servedRestore := goal == events.GoalRestore && r.Store.Served()
	return goal == events.GoalApply || goal == events.GoalReboot || servedRestore
}
