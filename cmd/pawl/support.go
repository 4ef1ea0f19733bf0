package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/cmd/pawl/internal/support"
)

func (a *app) supportCommand() *cobra.Command {
	var file string
	cmd := &cobra.Command{
		Use:   "support",
		Short: "Write one archive with the log, the plan, versions and the hosts' recent logs",
		Long: `Support changes nothing, and needs no API. It takes out the secrets that the manifest
names, and whatever looks like a key, a token or a password. Names and addresses
stay, so read the archive before you pass it on.`,
		Example: "  pawl support -m prod.yaml",
		Args:    noArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.writeSupport(cmd.Context(), file) },
	}
	cmd.Flags().StringVar(&file, "out", "", "the `file` to write (default NAME-support-TIME.tar.gz)")
	return cmd
}

func (a *app) writeSupport(ctx context.Context, file string) error {
	m, err := a.load(ctx)
	if err != nil {
		return err
	}
	file = cmp.Or(file, m.Name+"-support-"+time.Now().UTC().Format("20060102T150405Z")+".tar.gz")
	report, err := support.Write(ctx, a.runner, m, file)
	if err != nil {
		return err
	}
	a.Warn(report.Missing...)
	return a.Show(report, func(w io.Writer) { fmt.Fprintf(w, "Wrote %s, with the logs of %d hosts.\n", report.File, report.Hosts) })
}
