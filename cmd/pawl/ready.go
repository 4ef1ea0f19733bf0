package main

import (
	"github.com/spf13/cobra"

	"github.com/pawl/pawl/cmd/pawl/internal/daemon"
)

func (a *app) readyCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "ready ADDRESS",
		Short:   "Ask a pawl serve whether it is ready",
		Long:    "Ready gets /readyz from the address given to serve --listen, and exits 0 if it\npasses. It is the health check of the image, which has no other program.",
		Example: "  pawl ready 127.0.0.1:9464",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return daemon.AskReady(cmd.Context(), args[0])
		},
	}
}
