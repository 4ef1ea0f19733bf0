package main

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/cmd/pawl/internal/local"
	"github.com/pawl/pawl/cmd/pawl/internal/manifest"
	"github.com/pawl/pawl/cmd/pawl/internal/request"
	"github.com/pawl/pawl/cmd/pawl/internal/view"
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
			return a.explain(cmd.Context(), request.Names(args)[0])
		},
	}
	a.addCluster(cmd)
	return cmd
}

func (a *app) explain(ctx context.Context, node string) (err error) {
	var m *manifest.Manifest
	if a.cluster == "" && a.loader.Found() {
		m, err = a.load(ctx)
		if err != nil {
			return err
		}
	}
	return a.store.Read(ctx, func(ctx context.Context, store *local.Store) error {
		x, err := a.runner.Explain(ctx, store, m, a.cluster, node)
		if err != nil {
			return err
		}
		return a.Show(x, func(w io.Writer) { view.Explain(w, x) })
	})
}
