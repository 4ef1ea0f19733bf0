package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/cmd/pawl/internal/view"
)

func (a *app) statusCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "status",
		Short:   "Show each node's state, version and blockers",
		Long:    "Status probes the hosts and changes nothing. It also works beside a running apply.",
		Example: "  pawl status -m prod.yaml",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			plan, err := a.look(cmd.Context())
			if err != nil {
				return err
			}
			return a.show(plan.Status, func(w io.Writer) { view.Status(w, plan.Status) })
		},
	}
}
