package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
)

func (a *app) convertCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "convert",
		Short: "Print a KubeOne manifest as pawl/v1",
		Long: `Convert prints the manifest that the other commands work from, with Terraform's
output and the flags merged in. It does so even if that cannot be applied yet,
and then names what is missing. Inline secrets are replaced by names.`,
		Example: "  pawl convert -m kubeone.yaml -t tf.json > pawl.new && mv pawl.new pawl.yaml",
		Args:    noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			result, err := a.loader.Read(cmd.Context())
			if err != nil {
				return err
			}
			a.Warn(result.Warnings.Lines()...)
			for _, s := range result.Secrets {
				a.Warn(fmt.Sprintf("%s: is a secret, and is left out: put it in the variable %s", s.From, s.Name))
			}
			if err := a.ShowManifest(result.Plain, result.Unmet); err != nil {
				return err
			}
			if len(result.Lost) > 0 {
				return exit.BadInput("what is printed is not equal to %s:\n  %w", a.loader.Name(), exit.Indent(result.Lost))
			}
			return nil
		},
	}
}
