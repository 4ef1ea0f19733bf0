package main

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/cmd/pawl/internal/local"
	"github.com/pawl/pawl/cmd/pawl/internal/manifest"
	"github.com/pawl/pawl/cmd/pawl/internal/store"
	"github.com/pawl/pawl/cmd/pawl/internal/view"
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/stream"
)

func (a *app) statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show each node's state, version and blockers, or list the fleet",
		Long: `Status probes the manifest's hosts and changes nothing. It also works beside a
running apply. With no manifest it lists every cluster as its log shows it, and
with --cluster it shows one in that way.`,
		Example: "  pawl status -m prod.yaml\n  pawl status --nats tls://nats.example.com:4222",
		Args:    noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch {
			case a.cluster != "":
				return a.store.Visit(cmd.Context(), a.showLogged)
			case !a.loader.Found():
				return a.store.Visit(cmd.Context(), a.showFleet)
			}
			m, err := a.load(cmd.Context())
			if err != nil {
				return err
			}
			plan, err := a.runner.Inspect(cmd.Context(), m)
			if err != nil {
				return err
			}
			return a.Show(plan.Status, func(w io.Writer) { a.writeStatus(w, plan.Status) })
		},
	}
	a.addCluster(cmd)
	a.addHistory(cmd)
	return cmd
}

func (a *app) writeStatus(w io.Writer, status events.Status) {
	if a.Format == "wide" {
		view.WideStatus(w, status)
	} else {
		view.Status(w, status)
	}
}

func (a *app) showLogged(ctx context.Context, opened *local.Store) error {
	status, err := stream.Status.Ask(ctx, opened.Stream, a.cluster, struct{}{})
	if err != nil {
		return err
	}
	if status.Run == nil && status.Refused == nil && status.Paused == nil {
		return a.store.NoLogOf(a.cluster)
	}
	return a.Show(status, func(w io.Writer) { a.writeStatus(w, status) })
}

// fleetReport is the JSON output of status with no manifest.
type fleetReport struct {
	Clusters []events.Status `json:"clusters"`
}

func (a *app) showFleet(ctx context.Context, opened *local.Store) error {
	clusters, err := opened.Stream.Clusters(ctx)
	if err != nil {
		return err
	}
	if len(clusters) == 0 && !a.store.Served() {
		return exit.BadInput("there is no %s here, and no log in %s: name a manifest with -m", manifest.DefaultFile, a.store.Dir)
	}
	statuses, err := store.Statuses(ctx, opened.Stream, clusters)
	return errors.Join(a.Show(fleetReport{statuses}, func(w io.Writer) { view.Fleet(w, statuses, time.Now()) }), err)
}
