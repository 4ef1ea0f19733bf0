package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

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
	// A recovery should not wait for a chart's repository. But a restore's manifest
	// stays in force, add-ons and all, and a served controller acts on it later.
	if o.goal == events.GoalApply || o.goal == events.GoalReboot || o.goal == events.GoalRestore && a.served() {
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
// If the run finds work that the plan did not show, it plans and asks again.
func (a *app) converge(ctx context.Context, store *local.Store, m *manifest, o order) (*runReport, error) {
	goal := o.goal
	if o.plan == nil {
		o.plan = func(ctx context.Context, store *local.Store, m *manifest) (events.Plan, error) {
			return a.preview(ctx, store, m, goal)
		}
	}
	if err := m.keepAddons(ctx, store.Stream); err != nil {
		return nil, err
	}
	store.Act = sync.OnceFunc(store.Act)
	for answers := bufio.NewReader(a.in); ; {
		plan, err := o.plan(ctx, store, m)
		if err != nil {
			return nil, err
		}
		if plan.Refusal != nil {
			return &runReport{Result: plan.Refusal, Status: plan.Status}, nil
		}
		view.Plan(a.errw, plan)
		if a.needsAnswer(o, plan) {
			if err := a.approve(ctx, answers, m, goal); err != nil {
				return nil, err
			}
		}
		report, err := a.submit(ctx, store, m, o, plan.Approval)
		if err != nil || o.yes || report.Result == nil || report.Code != events.NotApproved {
			return report, err
		}
		fmt.Fprintf(a.errw, "\n%s\n\n", view.Overtaken(*report.Result))
	}
}

func replay(ctx context.Context, client *stream.Client, cluster string) (*machines.State, stream.Head, error) {
	state := machines.New(cluster)
	head, err := client.Replay(ctx, cluster, func(r stream.Record) { state.Apply(r.Event) })
	return state, head, err
}

// submit asks for a run that keeps to an approval, and follows it.
func (a *app) submit(ctx context.Context, store *local.Store, m *manifest, o order, approval *events.Approval) (*runReport, error) {
	if err := m.upload(ctx, store.Stream); err != nil {
		return nil, err
	}
	state, head, err := replay(ctx, store.Stream, m.Name)
	if err != nil {
		return nil, err
	}
	want := a.desire(m, o.goal)
	if want.Approval = approval; approval != nil && o.yes && o.goal != events.GoalBackup {
		approval.Supersedes = events.Any // of two pipelines, the later one wins
	}
	// Published first, it supersedes an interrupted run before that can take a step.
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
		if u := report.Status.Unfinished; u != nil && u.ID == report.Status.Run.ID {
			report.Status.Unfinished = nil
		}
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
