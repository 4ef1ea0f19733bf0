package main

import (
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/cmd/pawl/internal/pack"
)

func (a *app) renderCommand() *cobra.Command {
	var secrets bool
	cmd := &cobra.Command{
		Use:   "render [ADDON...]",
		Short: "Print the add-ons' objects, without connecting to the cluster",
		Long: `Render fills in the templates of the manifest's add-ons, or of those named, and
prints their objects. A chart is rendered as for a first install, with its CRDs
and hooks. What Secrets hold, and what comes from env: params, is left out.`,
		Example: "  pawl render -m prod.yaml\n  pawl render ingress",
		RunE: func(cmd *cobra.Command, names []string) error {
			m, err := a.load(cmd.Context())
			if err != nil {
				return err
			}
			for _, name := range names {
				if _, listed := m.Addon(name); !listed {
					return exit.BadInput("the manifest has no add-on %q", name)
				}
			}
			rendered := []pack.Rendered{}
			for _, addon := range m.Addons {
				if len(names) > 0 && !slices.Contains(names, addon.Name) {
					continue
				}
				one, err := m.Render(cmd.Context(), addon, secrets)
				if err != nil {
					return exit.BadInput("add-on %s: %w", addon.Name, err)
				}
				rendered = append(rendered, one)
			}
			return a.Show(rendered, func(w io.Writer) {
				for _, addon := range rendered {
					for _, object := range addon.Objects {
						text, _ := yaml.Marshal(object) // it was decoded from YAML
						fmt.Fprintf(w, "---\n# add-on %s\n%s", addon.Name, text)
					}
				}
			})
		},
	}
	cmd.Flags().BoolVar(&secrets, "show-secrets", false, "print what Secrets hold, and what comes from env: params")
	return cmd
}
