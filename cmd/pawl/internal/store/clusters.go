package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/cmd/pawl/internal/local"
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/stream"
	"github.com/pawl/pawl/machines"
)

// maxParallel is how many clusters are asked about at once.
const maxParallel = 16

// Choose returns the cluster named, or else the store's only one. On a server
// it does not check a name, since a user may have no right to list the others.
func (l *Location) Choose(ctx context.Context, opened *local.Store, name string) (string, error) {
	if name != "" && l.Served() {
		return name, nil
	}
	clusters, err := opened.Stream.Clusters(ctx)
	switch {
	case err != nil:
		return "", err
	case len(clusters) == 0:
		return "", errors.New("there is no log in " + l.String())
	case name == "" && len(clusters) == 1:
		return clusters[0], nil
	case name == "":
		return "", exit.BadInput("%s has the logs of %s: choose one with -m or --cluster", l.String(), strings.Join(clusters, ", "))
	case !slices.Contains(clusters, name) && name != events.Fleet:
		return "", fmt.Errorf("%w, only of %s", l.NoLogOf(name), strings.Join(clusters, ", "))
	}
	return name, nil
}

// NoLogOf is the error for a cluster that the store does not have.
func (l *Location) NoLogOf(cluster string) error {
	return exit.BadInput("%s has no log of a cluster %s", l.String(), cluster)
}

// Replay returns a cluster's state at the end of its log. visit, if not nil, is shown each event.
func Replay(ctx context.Context, client *stream.Client, cluster string, visit func(events.Event)) (*machines.State, stream.Head, error) {
	state := machines.New(cluster)
	head, err := client.Replay(ctx, cluster, func(r stream.Record) {
		state.Apply(r.Event)
		if visit != nil {
			visit(r.Event)
		}
	})
	return state, head, cmp.Or(err, state.Err())
}

// Statuses returns each cluster as its log shows it. One whose log cannot be read
// is listed as unknown and named in the error, so that it hides no other.
func Statuses(ctx context.Context, client *stream.Client, clusters []string) ([]events.Status, error) {
	statuses, failures := make([]events.Status, len(clusters)), make([]error, len(clusters))
	var g errgroup.Group
	g.SetLimit(maxParallel)
	for i, name := range clusters {
		g.Go(func() error {
			status, err := stream.Status.Ask(ctx, client, name, struct{}{})
			if err != nil {
				status = events.Status{Cluster: name, Phase: events.PhaseUnknown, Nodes: []events.NodeStatus{}}
				failures[i] = fmt.Errorf("%s: %w", name, err)
			}
			statuses[i] = status
			return nil
		})
	}
	_ = g.Wait() // the errors are in failures
	return statuses, errors.Join(failures...)
}
