package main

import (
	"github.com/spf13/cobra"

	"github.com/pawl/pawl/cmd/pawl/internal/request"
	"github.com/pawl/pawl/events"
)

func (a *app) rebootCommand() *cobra.Command {
	return a.runOnNodes(&cobra.Command{
		Use:   "reboot [NODE...]",
		Short: "Drain and reboot nodes in turn, behind the same gates as an upgrade",
		Long: `Reboot takes every node, or those named: control planes one at a time, then
workers within rollout.maxUnavailable. If it is stopped, the same command
reboots the nodes that are left.`,
		Example: "  pawl reboot -m prod.yaml\n  pawl reboot -m prod.yaml w1 w2",
	}, &request.Request{Goal: events.GoalReboot})
}
