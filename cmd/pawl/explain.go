package main

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/cmd/pawl/internal/local"
	"github.com/pawl/pawl/cmd/pawl/internal/view"
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/stream"
	"github.com/pawl/pawl/machines"
)

func (a *app) explainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain NODE",
		Short: "Say why a node is in its state, and what comes next",
		Long: `Explain shows the events that brought a node to its state. With a manifest it also
probes the hosts, and says what apply would do to the node. It changes nothing.`,
		Example: "  pawl explain w1\n  pawl explain 203.0.113.21 --cluster prod",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.explain(cmd.Context(), names(args)[0])
		},
	}
	a.addCluster(cmd)
	return cmd
}

func (a *app) explain(ctx context.Context, name string) (err error) {
	var m *manifest
	if a.cluster == "" && a.hasManifest() {
		if m, err = a.load(ctx); err != nil {
			return err
		}
		a.cluster = m.Name
	}
	return a.read(ctx, func(ctx context.Context, store *local.Store) error {
		if m == nil {
			if a.cluster, err = a.choose(ctx, store, a.cluster); err != nil {
				return err
			}
		}
		var chains view.Chains
		state := machines.New(a.cluster)
		if _, err := store.Stream.Replay(ctx, a.cluster, func(r stream.Record) { state.Apply(r.Event); chains.Add(r.Event) }); err != nil {
			return err
		}
		// The log alone knows what a served controller last found to do.
		plan := events.Plan{Status: state.Status()}
		if drift := plan.Status.Drift; drift != nil {
			plan.Steps, plan.Blockers = drift.Steps, drift.Blockers
		}
		if m != nil {
			if plan, err = a.preview(lookWithin(ctx, a.timeout), store, m, events.GoalApply); err != nil {
				return err
			}
		}
		i := slices.IndexFunc(plan.Status.Nodes, func(n events.NodeStatus) bool {
			return slices.Contains([]string{n.Name, n.Address, n.ID, n.Server}, name)
		})
		x := view.Explanation{Probed: m != nil}
		if id := chains.Find(name); i < 0 && id != "" {
			x.Node = events.NodeStatus{ID: id, Name: name, State: events.Removed}
		} else if i < 0 || name == "" {
			return badInput("%s has no node %q; it has %s", a.cluster, name, someNames(plan.Status.Nodes))
		} else {
			x.Node = plan.Status.Nodes[i]
		}
		x.Chain, x.Logged = chains.Of(x.Node.ID), chains.State(x.Node.ID)
		x.Foresee(plan)
		return a.show(x, func(w io.Writer) { view.Explain(w, x) })
	})
}

func someNames(nodes []events.NodeStatus) string {
	const shown = 10
	var list []string
	for _, n := range nodes[:min(len(nodes), shown)] {
		list = append(list, n.Name)
	}
	if len(nodes) > shown {
		list = append(list, "and more")
	}
	return cmp.Or(strings.Join(list, ", "), "none")
}
