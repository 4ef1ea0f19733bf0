// Package controller runs the machines. It is the only writer of the log.
package controller

import (
	"cmp"
	"context"
	"crypto/rand"
	"log/slog"
	"sync"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/pawl/pawl/events/stream"
)

// Config is what a controller needs.
type Config struct {
	Conn *nats.Conn
	// Log defaults to slog's.
	Log *slog.Logger
	// Name is what it holds the lease under: random by default. One that starts
	// again under the same name leads at once, so no two may share a name.
	Name string
	// ReadOnly makes it answer questions, take no lease and append nothing.
	ReadOnly bool
	// Only, if set, names the one cluster that it drives. Inputs for the others
	// stay in the inbox.
	Only string
}

type controller struct {
	stream *stream.Client
	log    *slog.Logger
	only   string
}

// Run serves until ctx ends or NATS fails it for good.
func Run(ctx context.Context, cfg Config) error {
	client, err := stream.Open(ctx, cfg.Conn)
	if err != nil {
		return err
	}
	c := &controller{stream: client, log: cmp.Or(cfg.Log, slog.Default()), only: cfg.Only}
	g, ctx := errgroup.WithContext(ctx)
	g.Go(func() error { return stream.Plan.Serve(ctx, client, c.plan) })
	g.Go(func() error { return stream.Kubeconfig.Serve(ctx, client, c.kubeconfig) })
	if !cfg.ReadOnly {
		g.Go(func() error { return client.Lead(ctx, cmp.Or(cfg.Name, rand.Text()), c.lead) })
	}
	return g.Wait()
}

// lead hands each input to its cluster's driver. Drivers work apart, so a
// cluster that is stuck delays no other.
func (c *controller) lead(ctx context.Context) error {
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	drivers := map[string]*driver{}
	drive := func(cluster string) *driver {
		if drivers[cluster] == nil && (c.only == "" || cluster == c.only) {
			d := newDriver(c, cluster)
			drivers[cluster] = d
			running.Go(func() { d.run(ctx) })
		}
		return drivers[cluster]
	}
	// A run may be waiting for nothing but a deadline, or have a lock to renew.
	clusters, err := c.stream.Clusters(ctx)
	if err != nil {
		return err
	}
	for _, cluster := range clusters {
		drive(cluster)
	}
	return c.stream.Inbox(ctx, c.log, func(in stream.Input) {
		if d := drive(in.Cluster); d != nil {
			d.offer(in)
		}
	})
}
