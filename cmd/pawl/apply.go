package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/pawl/pawl/cmd/pawl/internal/local"
	"github.com/pawl/pawl/cmd/pawl/internal/view"
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/stream"
)

func (a *app) applyCommand() *cobra.Command {
	var (
		yes        bool
		kubeconfig string
		flags      runFlags
	)
	cmd := &cobra.Command{
		Use:   "apply",
		Short: "Make the hosts match the manifest",
		Long: `Apply probes the hosts, shows its plan, asks, and then builds, grows, upgrades,
reconfigures, shrinks or repairs the cluster. If it is stopped or killed, the
same command finishes the job.

The first Ctrl-C or SIGTERM lets running steps end, and starts no more.`,
		Example: "  pawl apply -m prod.yaml\n  pawl apply -m prod.yaml -y --prune w3 w4\n  pawl apply -m prod.yaml --only control-plane",
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if a.options, err = flags.options(args); err != nil {
				return err
			}
			m, err := a.load()
			if err != nil {
				return err
			}
			a.warn(m)
			if kubeconfig == "" {
				kubeconfig = m.Name + "-kubeconfig"
			}
			if _, err := os.Stat(filepath.Dir(kubeconfig)); err != nil {
				return badInput("--kubeconfig-out: %w", err)
			}
			return local.Own(cmd.Context(), a.state, m.Name, a.logger(), func(ctx context.Context, store *local.Store) error {
				return a.apply(ctx, store, m, yes, kubeconfig)
			})
		},
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "go ahead without asking")
	cmd.Flags().StringVar(&kubeconfig, "kubeconfig-out", "", "the `file` to write the kubeconfig to (default NAME-kubeconfig)")
	flags.addAll(cmd.Flags())
	return cmd
}

func (a *app) apply(ctx context.Context, store *local.Store, m *manifest, yes bool, kubeconfig string) error {
	report, err := a.converge(ctx, store, m, events.GoalApply, yes)
	if err != nil {
		return err
	}
	if report.Outcome == events.Done {
		text, err := stream.Kubeconfig.Ask(ctx, store.Stream, m.Name, a.desire(m, events.GoalApply))
		if err == nil {
			err = renameio.WriteFile(kubeconfig, []byte(text), 0o600, renameio.WithStaticPermissions(0o600))
		}
		if err != nil {
			return fmt.Errorf("the run is done, but its kubeconfig was not written: %w\nGet it with pawl kubeconfig", err)
		}
		report.Kubeconfig = kubeconfig
	}
	return a.conclude(report, func(w io.Writer) {
		view.Status(w, report.Status)
		if report.Kubeconfig != "" {
			fmt.Fprintf(w, "\nTo use the cluster: kubectl --kubeconfig %s get nodes\n", report.Kubeconfig)
		}
	})
}
