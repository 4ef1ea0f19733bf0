package main

import (
	"github.com/spf13/cobra"

	"github.com/pawl/pawl/events"
)

func (a *app) pauseCommand() *cobra.Command {
	var reason string
	cmd := &cobra.Command{
		Use:   "pause",
		Short: "Let running steps end, and start no more until pawl resume",
		Long: `Pause holds the run in progress and every later one, from any state folder or
server: it is kept on the control planes. (A managed cluster has none, so its
pause is only in this log.) A paused run waits as at any gate, and
halts after its --timeout. It exits 3 if it reaches too few control planes.`,
		Example: "  pawl pause -m prod.yaml --reason 'storage maintenance'",
		Args:    noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.runner.SetPause(cmd.Context(), a.cluster, events.PauseMark{Paused: true, Reason: reason},
				"is paused. Running steps will end, and no more start until pawl resume.")
		},
	}
	cmd.Flags().StringVar(&reason, "reason", "", "the `text` that a waiting run shows")
	a.addCluster(cmd)
	return cmd
}
