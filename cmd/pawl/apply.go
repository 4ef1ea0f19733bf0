package main

import (
	"github.com/spf13/cobra"

	"github.com/pawl/pawl/cmd/pawl/internal/request"
	"github.com/pawl/pawl/events"
)

func (a *app) applyCommand() *cobra.Command {
	var flags request.Flags
	req := &request.Request{Goal: events.GoalApply}
	cmd := &cobra.Command{
		Use:     "apply",
		Aliases: []string{"install", "upgrade"},
		Short:   "Make the hosts match the manifest",
		Long: `Apply probes the hosts, shows its plan, asks, and then builds, grows, upgrades,
reconfigures, shrinks or repairs the cluster. If it is stopped or killed, the
same command finishes the job.

The first Ctrl-C or SIGTERM lets running steps end, and starts no more.`,
		Example: "  pawl apply -m prod.yaml\n  pawl apply -m prod.yaml -y --prune w3 w4\n  pawl apply -m prod.yaml --only control-plane",
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			a.runner.Options, err = flags.Options(args)
			if err != nil {
				return err
			}
			return a.runner.Run(cmd.Context(), req)
		},
	}
	req.AddFlags(cmd.Flags())
	req.Kubeconfig = request.KubeconfigFlag(cmd.Flags())
	flags.AddAll(cmd.Flags())
	return cmd
}
