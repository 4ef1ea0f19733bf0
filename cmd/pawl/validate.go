package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/events/desired"
)

type validation struct {
	Valid    bool             `json:"valid"`
	Problems desired.Problems `json:"problems,omitempty"`
	Warnings []string         `json:"warnings,omitempty"`
	Manifest *desired.Cluster `json:"manifest,omitempty"`
}

func (a *app) validateCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "validate",
		Short:   "Check a manifest, without making any connection",
		Long:    "Validate reports every problem in a manifest at once.\nWith -o json it also prints the manifest with its defaults filled in.",
		Example: "  pawl validate -m prod.yaml",
		Args:    noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			m, err := a.load(cmd.Context())
			if err == nil {
				err = m.CheckAddons(cmd.Context())
			}
			if err != nil {
				var result validation
				if errors.As(err, &result.Problems) {
					return errors.Join(err, a.Show(result, func(io.Writer) {}))
				}
				return err
			}
			return a.Show(validation{Valid: true, Warnings: m.Warnings, Manifest: m.Cluster}, func(w io.Writer) {
				a.Warn(m.Warnings...)
				planes, workers := len(m.ControlPlane), len(m.Workers)
				for _, pool := range m.Pools {
					if pool.ControlPlane {
						planes += pool.Count
					} else {
						workers += pool.Count
					}
				}
				fmt.Fprintf(w, "%s is valid: Kubernetes %s, control planes: %d, workers: %d\n", m.Name, m.Kubernetes, planes, workers)
			})
		},
	}
}
