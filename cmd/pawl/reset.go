package main

import (
	"github.com/spf13/cobra"

	"github.com/pawl/pawl/cmd/pawl/internal/request"
	"github.com/pawl/pawl/events"
)

func (a *app) resetCommand() *cobra.Command {
	req := &request.Request{Goal: events.GoalReset, Advice: "The hosts hold no cluster. pawl apply builds a new one."}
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
			return a.runner.Run(cmd.Context(), req)
		},
	}
	req.AddFlags(cmd.Flags())
	return cmd
}
