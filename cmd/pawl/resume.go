package main

import (
	"github.com/spf13/cobra"

	"github.com/pawl/pawl/events"
)

func (a *app) resumeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "resume",
		Short:   "End a pause, wherever it was made",
		Example: "  pawl resume -m prod.yaml",
		Args:    noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.runner.SetPause(cmd.Context(), a.cluster, events.PauseMark{},
				"is not paused. A run that is waiting goes on; one that has halted needs pawl apply.")
		},
	}
	a.addCluster(cmd)
	return cmd
}
