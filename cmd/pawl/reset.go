package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/cmd/pawl/internal/local"
	"github.com/pawl/pawl/cmd/pawl/internal/view"
	"github.com/pawl/pawl/events"
)

func (a *app) resetCommand() *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use:   "reset",
		Short: "Destroy the cluster on every host of the manifest",
		Long: `Reset removes the cluster from every listed host: its keys, its configuration
and etcd's data. The runtime, binaries and images stay. It refuses a host that
is in another cluster, and deletes nothing across a mount.`,
		Example: "  pawl reset -m staging.yaml",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			m, err := a.load()
			if err != nil {
				return err
			}
			return local.Own(cmd.Context(), a.state, m.Name, a.logger(), func(ctx context.Context, store *local.Store) error {
				report, err := a.converge(ctx, store, m, events.GoalReset, yes)
				if err != nil {
					return err
				}
				return a.conclude(report, func(w io.Writer) {
					view.Status(w, report.Status)
					if report.Outcome == events.Done {
						fmt.Fprintln(w, "\nThe hosts hold no cluster. pawl apply builds a new one.")
					}
				})
			})
		},
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "go ahead without asking")
	return cmd
}
