package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/cmd/pawl/internal/local"
	"github.com/pawl/pawl/events"
)

func (a *app) resetCommand() *cobra.Command {
	order := order{goal: events.GoalReset}
	cmd := &cobra.Command{
		Use:   "reset",
		Short: "Destroy the cluster on every host of the manifest",
		Long: `Reset removes the cluster from every listed host: its keys, configuration and
logs, registry logins, and etcd's data with every copy that pawl kept there. The
runtime, binaries and images stay, and the servers of pools are deleted.

It refuses a host unless what that holds is shown to be of the cluster with the
manifest's name, fails if it finds no sign of that cluster, and deletes nothing
across a mount.`,
		Example: "  pawl reset -m staging.yaml",
		Args:    noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.carryOut(cmd.Context(), order, func(context.Context, *local.Store, *manifest, *runReport) (string, error) {
				return "The hosts hold no cluster. pawl apply builds a new one.", nil
			})
		},
	}
	order.addFlags(cmd.Flags())
	return cmd
}
