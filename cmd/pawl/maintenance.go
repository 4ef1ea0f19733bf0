package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/cmd/pawl/internal/request"
	"github.com/pawl/pawl/events"
)

func (a *app) maintenanceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "maintenance",
		Short: "Drain a node and have every run leave it alone, or take it back",
		Long: `A node in maintenance may be switched off. No run changes, repairs or replaces it,
from any state folder, unless it is named with --replace or --prune. It still counts
against etcd's quorum and the budget of workers.`,
		Example: "  pawl maintenance start w1 --reason 'new disk'\n  pawl maintenance end w1",
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return exit.BadInput("say maintenance start or maintenance end") },
	}
	start := a.runOnNodes(&cobra.Command{
		Use: "start NODE... --reason TEXT", Short: "Drain a node, and mark it with who and why", Example: "  pawl maintenance start w1 --reason 'new disk'",
		Args: cobra.MinimumNArgs(1),
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			if reason, _ := cmd.Flags().GetString("reason"); strings.TrimSpace(reason) == "" {
				return exit.BadInput("say why, for whoever finds the node: --reason TEXT")
			}
			return nil
		},
	}, &request.Request{Goal: events.GoalMaintain, Advice: "When the work is done: pawl maintenance end NODE"})
	start.Flags().Lookup("reason").Usage = "the `text` that its mark and the log give"
	cmd.AddCommand(start, a.runOnNodes(&cobra.Command{
		Use: "end NODE...", Short: "Take the mark off a node once it is healthy, and let pods back", Example: "  pawl maintenance end w1", Args: cobra.MinimumNArgs(1),
	}, &request.Request{Goal: events.GoalEndMaintenance}))
	return cmd
}
