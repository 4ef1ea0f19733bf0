package main

import (
	"github.com/spf13/cobra"

	"github.com/pawl/pawl/cmd/pawl/internal/request"
	"github.com/pawl/pawl/events"
)

func (a *app) patchCommand() *cobra.Command {
	return a.runOnNodes(&cobra.Command{
		Use:   "patch [NODE...]",
		Short: "Update the system's packages on nodes in turn, and reboot those that ask for it",
		Long: `Patch asks every node, or those named, for its updates. It then drains each that
has some, updates it, reboots it only if the host asks for that, and lets pods back
once it is healthy. Kubernetes and containerd are left to apply.
If it is stopped or killed, the same command finishes the job.`,
		Example: "  pawl patch -m prod.yaml\n  pawl patch -m prod.yaml w1 w2",
	}, &request.Request{Goal: events.GoalPatch})
}
