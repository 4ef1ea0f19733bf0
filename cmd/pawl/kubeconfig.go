package main

import (
	"context"
	"io"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"github.com/pawl/pawl/cmd/pawl/internal/local"
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/stream"
)

func (a *app) kubeconfigCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "kubeconfig",
		Short:   "Print the administrator's kubeconfig",
		Long:    "Kubeconfig reads admin.conf from a control plane over SSH, and prints it.",
		Example: "  (umask 077; pawl kubeconfig -m prod.yaml > prod-kubeconfig)",
		Args:    noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			m, err := a.load(cmd.Context())
			if err != nil {
				return err
			}
			return a.store.Visit(cmd.Context(), func(ctx context.Context, store *local.Store) error {
				text, err := stream.Kubeconfig.Ask(ctx, store.Stream, m.Name, a.runner.Desired(m, events.GoalApply))
				if err != nil {
					return err
				}
				if !a.WantsJSON() {
					_, err = io.WriteString(a.Out, text)
					return err
				}
				converted, err := yaml.YAMLToJSON([]byte(text))
				if err == nil {
					_, err = a.Out.Write(append(converted, '\n'))
				}
				return err
			})
		},
	}
}
