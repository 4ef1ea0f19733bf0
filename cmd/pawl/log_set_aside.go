package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/cmd/pawl/internal/local"
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/stream"
	"github.com/pawl/pawl/machines"
)

func (a *app) setAsideCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "set-aside FILE --cluster NAME",
		Short: "Save a damaged log in a file, and let its cluster begin a new one",
		Long: `Set-aside takes only a log that is damaged, and stops no other cluster. After it, import
a good export, or apply the cluster's manifest. On a server it needs the controller's credentials.`,
		Example: "  pawl log set-aside prod.damaged.jsonl --cluster prod",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if a.cluster == "" {
				return exit.BadInput("name the log to set aside with --cluster")
			}
			if _, err := os.Lstat(args[0]); !errors.Is(err, fs.ErrNotExist) {
				return exit.BadInput("%s is there already: name a new file", args[0])
			}
			return a.store.Create(cmd.Context(), a.cluster, func(ctx context.Context, opened *local.Store) error { return a.setAside(ctx, opened.Stream, args[0]) })
		},
	}
	a.addCluster(cmd)
	return cmd
}

func (a *app) setAside(ctx context.Context, client *stream.Client, file string) error {
	state := machines.New(a.cluster)
	state.Verify()
	_, damage := client.Replay(ctx, a.cluster, func(r stream.Record) { state.Apply(r.Event) })
	switch {
	case damage == nil && state.Err() == nil:
		return exit.BadInput("the log of %s is not damaged, so it stays", a.cluster)
	case damage == nil:
		damage = state.Err()
	case !errors.As(damage, new(*stream.DamageError)):
		return damage
	}
	why := events.LogSetAside{Reason: damage.Error(), Actor: a.runner.Actor}
	if err := client.SetAside(ctx, a.cluster, why, func(write func(io.Writer) error) error { return writeWhole(file, write) }); err != nil {
		return err
	}
	return a.Show(struct {
		Cluster string `json:"cluster"`
		File    string `json:"file"`
		Damage  string `json:"damage"`
	}{a.cluster, file, why.Reason}, func(w io.Writer) {
		fmt.Fprintf(w, "The damaged log of %s is in %s, and its log is empty again. Import a good export, or apply its manifest.\n", a.cluster, file)
	})
}
