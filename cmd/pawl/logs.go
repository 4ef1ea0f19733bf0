package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/cmd/pawl/internal/local"
	"github.com/pawl/pawl/cmd/pawl/internal/request"
	"github.com/pawl/pawl/events"
)

func (a *app) logsCommand() *cobra.Command {
	var choice events.LogChoice
	cmd := &cobra.Command{
		Use:   "logs NODE [PROGRAM]",
		Short: "Print the end of a node's logs, over SSH and with no API",
		Long: `PROGRAM is kubelet, containerd, pawl for its own steps, or the start of the name
of a pod in kube-system, such as etcd or kube-apiserver. Without one, logs prints
them all. The secrets that pawl knows of are taken out.`,
		Example: "  pawl logs cp1 kube-apiserver\n  pawl logs w1 kubelet -n 1000",
		Args:    cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			names := append(request.Names(args), "")
			choice.Program = names[1]
			return a.showLogs(cmd.Context(), names[0], choice)
		},
	}
	cmd.Flags().IntVarP(&choice.Lines, "lines", "n", 200, "how many `lines` of each log")
	return cmd
}

func (a *app) showLogs(ctx context.Context, node string, choice events.LogChoice) error {
	m, err := a.load(ctx)
	if err != nil {
		return err
	}
	return a.store.Visit(ctx, func(ctx context.Context, store *local.Store) error {
		all, err := a.runner.Logs(ctx, store, m, []string{node}, choice)
		switch {
		case err != nil:
			return err
		case all[0].Fault != nil:
			return errors.New(all[0].Node + ": " + all[0].Fault.Message + "\n" + all[0].Fault.Fix)
		case len(all[0].Logs) == 0:
			return exit.BadInput("%s has no log of %s: name kubelet, containerd, pawl, or a pod of kube-system that has run there", all[0].Node, choice.Program)
		}
		return a.Show(all[0], func(w io.Writer) {
			for _, log := range all[0].Logs {
				if len(all[0].Logs) > 1 {
					fmt.Fprintf(w, "\n===== %s =====\n", log.Program)
				}
				fmt.Fprint(w, log.Text)
			}
		})
	})
}
