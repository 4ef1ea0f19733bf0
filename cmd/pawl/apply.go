package main

import (
	"github.com/spf13/cobra"

	"github.com/pawl/pawl/events"
)

func (a *app) applyCommand() *cobra.Command {
	var (
		order = order{goal: events.GoalApply}
		out   *kubeconfigOut
		flags runFlags
	)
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
			if a.options, err = flags.options(args); err != nil {
				return err
			}
			return a.carryOut(cmd.Context(), order, out.write)
		},
	}
	order.addFlags(cmd.Flags())
	out = a.addKubeconfigOut(cmd.Flags())
	order.check = out.check
	flags.addAll(cmd.Flags())
	return cmd
}
