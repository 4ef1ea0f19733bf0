package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/pawl/pawl/cmd/pawl/internal/local"
	"github.com/pawl/pawl/cmd/pawl/internal/view"
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/stream"
	"github.com/pawl/pawl/machines"
)

// runReport is the JSON output of a command that starts a run.
type runReport struct {
	// Result is missing if the command detached from the run.
	*events.Result
	Status     events.Status `json:"status"`
	Head       stream.Head   `json:"head,omitzero"`
	Kubeconfig string        `json:"kubeconfig,omitempty"`
}

// An order is a command's run, and the flags that all such commands have.
type order struct {
	goal        events.Goal
	yes, detach bool
	// check, if set, may refuse the order before any host is looked at.
	check func(context.Context, *manifest) error
	// plan, if set, takes the place of the usual preview.
	plan func(context.Context, *local.Store, *manifest) (events.Plan, error)
}

func (o *order) addFlags(flags *pflag.FlagSet) {
	flags.BoolVarP(&o.yes, "yes", "y", false, "go ahead without asking")
	flags.BoolVar(&o.detach, "detach", false, "with --nats, return once the run has started")
}

// An epilogue follows a run that is done, and returns a last word for the operator.
type epilogue func(context.Context, *local.Store, *manifest, *runReport) (string, error)

// carryOut takes an order from the manifest's file to the report.
func (a *app) carryOut(ctx context.Context, o order, then epilogue) error {
	if o.detach && !a.served() {
		return badInput("--detach needs --nats: without it the run is in this process")
	}
	m, err := a.load(ctx)
	if err == nil && o.check != nil {
		err = o.check(ctx, m)
	}
	if err != nil {
		return err
	}
	if o.goal == events.GoalApply {
		a.warn(m.warnings...)
	}
	// The manifest of any other run stays in force, add-ons and all. Only a served
	// controller acts on it later, and a recovery should not wait for a chart's repository.
	if recovers := o.goal == events.GoalBackup || o.goal == events.GoalRestore || o.goal == events.GoalRenew; o.goal != events.GoalReset && (!recovers || a.served()) {
		if err := m.pack(ctx, a.packOptions()); err != nil {
			return err
		}
	}
	return a.own(ctx, m.Name, func(ctx context.Context, store *local.Store) error {
		report, err := a.converge(ctx, store, m, o)
		if err != nil {
			return err
		}
		return a.finish(ctx, store, m, report, then)
	})
}

// finish prints the report of a run, whatever becomes of its epilogue.
func (a *app) finish(ctx context.Context, store *local.Store, m *manifest, report *runReport, then epilogue) (err error) {
	var word string
	switch {
	case report.Result == nil:
		word = "To follow it: pawl audit --follow --cluster " + m.Name + " --nats " + a.place()
	case report.Outcome == events.Done && then != nil:
		word, err = then(ctx, store, m, report)
	}
	return errors.Join(a.conclude(report, word), err)
}

// converge shows the plan, gets approval, starts a run and follows it to its end.
func (a *app) converge(ctx context.Context, store *local.Store, m *manifest, o order) (*runReport, error) {
	goal := o.goal
	if o.plan == nil {
		o.plan = func(ctx context.Context, store *local.Store, m *manifest) (events.Plan, error) {
			return a.preview(ctx, store, m, goal)
		}
	}
	plan, err := o.plan(ctx, store, m)
	if err != nil {
		return nil, err
	}
	if plan.Refusal != nil {
		return &runReport{Result: plan.Refusal, Status: plan.Status}, nil
	}
	view.Plan(a.errw, plan)
	if !o.yes && (goal == events.GoalReset || goal == events.GoalRestore || !plan.Idle()) {
		if err := a.approve(ctx, m, goal); err != nil {
			return nil, err
		}
	}

	if err := m.upload(ctx, store.Stream); err != nil {
		return nil, err
	}
	var last events.RunStarted
	state := machines.New(m.Name)
	head, err := store.Stream.Replay(ctx, m.Name, func(r stream.Record) {
		if run, ok := r.Data.(events.RunStarted); ok {
			last = run
		}
		state.Apply(r.Event)
	})
	if err := errors.Join(err, m.keepAddons(last)); err != nil {
		return nil, err
	}
	// Published first, it supersedes an interrupted run before that can take a step.
	want := a.desire(m, goal)
	id, err := store.Stream.Desire(ctx, m.Name, want)
	if err != nil {
		return nil, err
	}
	a.onSignal.Store(new(func() {
		if _, err := store.Stream.Wish(ctx, m.Name, events.Interrupted{Actor: want.Actor}); err != nil {
			a.logger().Error("the run was not stopped", "error", err)
		}
	}))
	defer a.onSignal.Store(nil)
	store.Act()

	return a.follow(ctx, store, state, head, id, o.detach)
}

// conclude prints a run's report, and returns the error that it amounts to.
func (a *app) conclude(report *runReport, word string) error {
	err := a.show(report, func(w io.Writer) {
		if report.Head.Hash == "" {
			return // refused before a run began
		}
		report.Status.Blockers = nil // the error has them
		fmt.Fprintln(a.errw)
		if report.Result != nil {
			view.Status(w, report.Status)
		} else {
			fmt.Fprintf(w, "Run %s has started.\n", report.Status.Run.ID)
		}
		if word != "" {
			fmt.Fprintf(w, "\n%s\n", word)
		}
		fmt.Fprintf(w, "Log head: %s (event %d)\n", report.Head.Hash, report.Head.Sequence)
	})
	if report.Result == nil {
		return err
	}
	return errors.Join(err, resultError(*report.Result))
}

// inTurn makes a command run an operation on the nodes that it names, or on all.
func (a *app) inTurn(cmd *cobra.Command, order order, then epilogue) *cobra.Command {
	var flags runFlags
	cmd.RunE = func(cmd *cobra.Command, nodes []string) (err error) {
		flags.only = names(nodes)
		if a.options, err = flags.options(nil); err != nil {
			return err
		}
		return a.carryOut(cmd.Context(), order, then)
	}
	order.addFlags(cmd.Flags())
	flags.addLimits(cmd.Flags())
	return cmd
}
