package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/pawl/pawl/cmd/pawl/internal/local"
	"github.com/pawl/pawl/cmd/pawl/internal/view"
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/stream"
)

// fleetWidth is how many clusters are asked about at once.
const fleetWidth = 16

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
				return a.visit(cmd.Context(), a.logged)
			case !a.hasManifest():
				return a.visit(cmd.Context(), a.fleet)
			}
			m, err := a.load(cmd.Context())
			if err != nil {
				return err
			}
			plan, err := a.look(cmd.Context(), m)
			if err := errors.Join(err, ofAnotherCluster(plan)); err != nil {
				return err
			}
			return a.show(plan.Status, func(w io.Writer) { view.Status(w, plan.Status) })
		},
	}
	a.addCluster(cmd)
	return cmd
}

func (a *app) logged(ctx context.Context, store *local.Store) error {
	status, err := stream.Status.Ask(ctx, store.Stream, a.cluster, struct{}{})
	if err != nil {
		return err
	}
	if status.Run == nil && status.Refused == nil && status.Paused == nil {
		return a.noLogOf(a.cluster)
	}
	return a.show(status, func(w io.Writer) { view.Status(w, status) })
}

// fleetReport is the JSON output of status with no manifest.
type fleetReport struct {
	Clusters []events.Status `json:"clusters"`
}

func (a *app) fleet(ctx context.Context, store *local.Store) error {
	names, err := store.Stream.Clusters(ctx)
	if err != nil {
		return err
	}
	if len(names) == 0 && !a.served() {
		return badInput("there is no %s here, and no log in %s: name a manifest with -m", defaultManifest, a.state)
	}
	report, failures := fleetReport{make([]events.Status, len(names))}, make([]error, len(names))
	var g errgroup.Group
	g.SetLimit(fleetWidth)
	for i, name := range names {
		g.Go(func() error {
			// One log that cannot be read hides no other.
			if report.Clusters[i], failures[i] = stream.Status.Ask(ctx, store.Stream, name, struct{}{}); failures[i] != nil {
				report.Clusters[i] = events.Status{Cluster: name, Phase: events.PhaseUnknown, Nodes: []events.NodeStatus{}}
				failures[i] = fmt.Errorf("%s: %w", name, failures[i])
			}
			return nil
		})
	}
	return errors.Join(g.Wait(), a.show(report, func(w io.Writer) { view.Fleet(w, report.Clusters) }), errors.Join(failures...))
}
