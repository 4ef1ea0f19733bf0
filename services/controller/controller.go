// Package controller runs the machines. It is the only writer of the log.
package controller

import (
	"cmp"
	"context"
	"crypto/rand"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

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
	// Replicas is for streams that it has to create. See [stream.Create].
	Replicas int
	// TrustNames is as in [stream.InboxOptions].
	TrustNames bool
	// Private is true if its only client is the operator, who has the hosts' keys anyway and may have any credential.
	Private bool
	// Watch, if set, makes the controller monitor its clusters. It probes each at this interval
	// between runs, and validates a new manifest against the hosts before it accepts it. It also
	// takes snapshots, runs staged rollouts, and holds publishers to their quota.
	Watch time.Duration
	// Metrics, if set, are kept up to date.
	Metrics *Metrics
}

type controller struct {
	Config
	stream  *stream.Client
	metrics *Metrics
	// replays limits how many logs are in memory at once, each with the pages that are read ahead.
	replays *semaphore.Weighted
}

const maxReplays = 8

// serves reports whether the controller is a fleet's, which outlasts any one command.
func (c *controller) serves() bool { return c.Watch > 0 }

// Run serves until ctx ends or NATS fails it.
func Run(ctx context.Context, cfg Config) error {
	client, err := stream.Create(ctx, cfg.Conn, cfg.Replicas)
	if err != nil {
		return err
	}
	cfg.Log = cmp.Or(cfg.Log, slog.Default())
	c := &controller{Config: cfg, stream: client, metrics: cmp.Or(cfg.Metrics, NewMetrics()), replays: semaphore.NewWeighted(maxReplays)}
	g, ctx := errgroup.WithContext(ctx)
	g.Go(func() error { return client.ServeLog(ctx) })
	g.Go(func() error { return stream.Status.Serve(ctx, client, c.status) })
	g.Go(func() error { return stream.Plan.Serve(ctx, client, c.plan) })
	g.Go(func() error { return stream.Logs.Serve(ctx, client, c.logs) })
	g.Go(func() error { return stream.SharePause.Serve(ctx, client, c.sharePause) })
	if !cfg.ReadOnly {
		g.Go(func() error { return client.Lead(ctx, cmp.Or(cfg.Name, rand.Text()), c.lead) })
	}
	return g.Wait()
}
