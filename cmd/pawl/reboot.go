package main

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/cmd/pawl/internal/local"
	"github.com/pawl/pawl/cmd/pawl/internal/view"
	"github.com/pawl/pawl/events"
)

func (a *app) rebootCommand() *cobra.Command {
	var (
		yes   bool
		flags runFlags
	)
	cmd := &cobra.Command{
		Use:   "reboot [NODE...]",
		Short: "Drain and reboot nodes in turn, behind the same gates as an upgrade",
		Long: `Reboot takes every node, or those named: control planes one at a time, then
workers within rollout.maxUnavailable. If it is stopped, the same command
reboots the nodes that are left.`,
		Example: "  pawl reboot -m prod.yaml\n  pawl reboot -m prod.yaml w1 w2",
		RunE: func(cmd *cobra.Command, nodes []string) (err error) {
			flags.only = nodes
			if a.options, err = flags.options(nil); err != nil {
				return err
			}
			m, err := a.load()
			if err != nil {
				return err
			}
			return local.Own(cmd.Context(), a.state, m.Name, a.logger(), func(ctx context.Context, store *local.Store) error {
				report, err := a.converge(ctx, store, m, events.GoalReboot, yes)
				if err != nil {
					return err
				}
				return a.conclude(report, func(w io.Writer) { view.Status(w, report.Status) })
			})
		},
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "go ahead without asking")
	flags.addLimits(cmd.Flags())
	return cmd
}
