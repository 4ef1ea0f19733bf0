package main

import (
	"errors"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/cmd/pawl/internal/request"
	"github.com/pawl/pawl/events"
)

func (a *app) planCommand() *cobra.Command {
	var (
		check bool
		file  string
		flags request.Flags
	)
	cmd := &cobra.Command{
		Use:     "plan",
		Short:   "Show what apply would do, and why",
		Long:    "Plan probes the hosts and makes apply's decisions on a copy of the state.\nIt changes nothing, on the hosts or in the log.",
		Example: "  pawl plan -m prod.yaml\n  pawl plan -m prod.yaml --check -o json\n  pawl plan -m prod.yaml --out prod.plan -o markdown",
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			a.runner.Options, err = flags.Options(args)
			if err != nil {
				return err
			}
			isInput := slices.ContainsFunc(a.loader.Names(), func(name string) bool { return sameFile(file, name) })
			if cmd.Flags().Changed("out") && (file == "" || isInput) {
				return exit.BadInput("--out must name a file, and not the manifest")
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
			if err := a.ShowPlan(plan); err != nil {
				return err
			}
			if plan.Refusal != nil {
				return request.ResultError(*plan.Refusal)
			}
			if file != "" {
				if err := a.runner.Save(file, m, plan); err != nil {
					return err
				}
			}
			switch {
			case check && !plan.Idle():
				return exit.With(exit.WorkFound, errors.New("the cluster is not as the manifest wants it"))
			case check && slices.ContainsFunc(plan.Differences, func(d events.Difference) bool { return d.Unknown != "" }):
				return exit.With(exit.WorkFound, errors.New("not all of the cluster could be compared with the manifest"))
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&file, "out", "", "also save the plan in this `file`, for pawl apply --plan")
	cmd.Flags().BoolVar(&check, "check", false, "exit 5 if there is work to do or a check fails")
	flags.AddAll(cmd.Flags())
	return cmd
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}
