package main

import (
	"github.com/spf13/cobra"

	"github.com/pawl/pawl/cmd/pawl/internal/request"
	"github.com/pawl/pawl/events"
)

func (a *app) resetCommand() *cobra.Command {
	req := &request.Request{Goal: events.GoalReset, Advice: "The hosts hold no cluster. pawl apply builds a new one."}
	var balancers, volumes bool
	cmd := &cobra.Command{
		Use:   "reset",
		Short: "Destroy the cluster on every host of the manifest",
		Long: `Reset removes the cluster from every listed host: its keys, configuration and
logs, registry logins, and etcd's data with every copy that pawl kept there. The
runtime, binaries and images stay. The servers of pools are deleted, and so is
all else that pawl made in the cloud. What the cluster's own controllers made
there is named, and deleted only if a flag says so.

It refuses a host unless what that holds is shown to be of the cluster with the
manifest's name, fails if it finds no sign of that cluster, and deletes nothing
across a mount.`,
		Example: "  pawl reset -m staging.yaml",
		Args:    noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if balancers {
				a.runner.Options.Remove = append(a.runner.Options.Remove, events.LoadBalancers)
			}
			if volumes {
				a.runner.Options.Remove = append(a.runner.Options.Remove, events.Volumes)
			}
			return a.runner.Run(cmd.Context(), req)
		},
	}
	cmd.Flags().BoolVar(&balancers, "remove-load-balancers", false, "delete the cloud's load balancers of the cluster's Services")
	cmd.Flags().BoolVar(&volumes, "remove-volumes", false, "delete the cloud's volumes that were provisioned for the cluster, and all data on them, unless their reclaim policy is Retain")
	req.AddFlags(cmd.Flags())
	a.addReason(cmd)
	return cmd
}
