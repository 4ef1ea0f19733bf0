package main

import (
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/cmd/pawl/internal/request"
	"github.com/pawl/pawl/cmd/pawl/internal/view"
)

func (a *app) planCommand() *cobra.Command {
	var (
		check bool
		flags request.Flags
	)
	cmd := &cobra.Command{
		Use:     "plan",
		Short:   "Show what apply would do, and why",
		Long:    "Plan probes the hosts and makes apply's decisions on a copy of the state.\nIt changes nothing, on the hosts or in the log.",
		Example: "  pawl plan -m prod.yaml\n  pawl plan -m prod.yaml --check -o json",
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			a.runner.Options, err = flags.Options(args)
			if err != nil {
				return err
			}
			m, err := a.load(cmd.Context())
			if err != nil {
				return err
			}
			if err := m.Pack(cmd.Context()); err != nil {
				return err
			}
			plan, err := a.runner.Plan(cmd.Context(), m)
			if err != nil {
				return err
			}
			if err := a.Show(plan, func(w io.Writer) { view.Plan(w, plan) }); err != nil {
				return err
			}
			switch {
			case plan.Refusal != nil:
				return request.ResultError(*plan.Refusal)
			case check && !plan.Idle():
				return exit.With(exit.WorkFound, errors.New("the cluster is not as the manifest wants it"))
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&check, "check", false, "exit 5 if there is work to do or a check fails")
	flags.AddAll(cmd.Flags())
	return cmd
}
