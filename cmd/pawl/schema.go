package main

import (
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/cmd/pawl/internal/manifest"
	"github.com/pawl/pawl/cmd/pawl/internal/schema"
)

func (a *app) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:       "schema [manifest|events]",
		Short:     "Print the JSON Schema of a manifest, or of the events",
		Example:   "  pawl schema > " + manifest.SchemaFile,
		ValidArgs: []string{"manifest", "events"},
		Args:      cobra.MatchAll(cobra.MaximumNArgs(1), cobra.OnlyValidArgs),
		RunE: func(_ *cobra.Command, args []string) error {
			text := schema.Manifest
			if slices.Contains(args, "events") {
				text = schema.Events
			}
			_, err := io.WriteString(a.Out, text)
			return err
		},
	}
}
