package main

import (
	"cmp"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/cmd/pawl/internal/request"
	"github.com/pawl/pawl/cmd/pawl/internal/source"
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

func (a *app) rolloutCommand() *cobra.Command {
	var yes, wait bool
	plan := &cobra.Command{
		Use: "plan FILE", Short: "Show which clusters a rollout would take, and what would change in each", Example: "  pawl rollout plan upgrade.yaml", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			text, err := a.readRollout(args[0])
			if err != nil {
				return err
			}
			return a.runner.PlanRollout(cmd.Context(), text)
		},
	}
	apply := &cobra.Command{
		Use: "apply FILE", Short: "Show a rollout's plan, ask, and start it", Example: "  pawl rollout apply upgrade.yaml -y --wait", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			text, err := a.readRollout(args[0])
			if err != nil {
				return err
			}
			return a.runner.ApplyRollout(cmd.Context(), text, yes, wait)
		},
	}
	apply.Flags().BoolVarP(&yes, "yes", "y", false, "go ahead without asking")
	a.addReason(apply)
	status := &cobra.Command{
		Use: "status [NAME]", Short: "List the rollouts, or show one with its waves and clusters", Example: "  pawl rollout status upgrade --wait", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			name := cmp.Or(request.Names(args)...)
			if wait && name == "" {
				return exit.BadInput("--wait needs the name of a rollout")
			}
			return a.runner.ShowRollouts(cmd.Context(), name, wait)
		},
	}
	for _, cmd := range []*cobra.Command{apply, status} {
		cmd.Flags().BoolVar(&wait, "wait", false, "wait until it is done; exit 3 if it stops, is cancelled or needs an approval first")
	}
	cmd := &cobra.Command{
		Use:   "rollout",
		Short: "Take a change through waves of served clusters",
		Long: `A rollout lays one change over the manifests of the clusters that its waves select
by label. Each wave must stay healthy for its soak before the next begins. A
cluster that halts or turns unhealthy stops it, until that cluster is repaired.`,
		Example: "  pawl rollout apply upgrade.yaml\n  pawl rollout approve upgrade production",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return exit.BadInput("say rollout plan, apply, status, approve, retry or cancel")
		},
	}
	cmd.AddCommand(plan, apply, status,
		a.steerCommand(events.Approve, "NAME WAVE", "Let a wave begin, once its turn has come"),
		a.steerCommand(events.Retry, "NAME", "Ask the clusters that have stopped a rollout for another run"),
		a.steerCommand(events.Cancel, "NAME", "Start on no further cluster; runs in progress go on, and nothing is undone"))
	return cmd
}

func (a *app) steerCommand(action events.Action, arguments, short string) *cobra.Command {
	cmd := &cobra.Command{
		Use: string(action) + " " + arguments, Short: short, Example: "  pawl rollout " + string(action) + " " + arguments,
		Args: cobra.ExactArgs(len(strings.Fields(arguments))),
		RunE: func(cmd *cobra.Command, args []string) error {
			names := request.Names(args)
			return a.runner.SteerRollout(cmd.Context(), events.RolloutSteered{Rollout: names[0], Action: action, Wave: cmp.Or(names[1:]...)})
		},
	}
	a.addReason(cmd)
	return cmd
}

// readRollout returns a valid rollout's text.
func (a *app) readRollout(file string) (string, error) {
	text, err := source.Parse(file, a.In, func(r io.Reader) ([]byte, error) { return source.ReadText(r, desired.MaxSize) })
	if err != nil {
		return "", exit.BadInput("reading the rollout: %w", err)
	}
	if _, err := desired.ParseRollout(text); err != nil {
		return "", exit.BadInput("%s is not a valid rollout:\n  %w", file, exit.Indent(err))
	}
	return string(text), nil
}
