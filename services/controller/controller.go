// Package controller runs the machines. It is the only writer of the log.
package controller

import (
	"cmp"
	"context"
	"crypto/rand"
	"log/slog"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/pawl/pawl/events"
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
	// between runs, and validates a new manifest against the hosts before it accepts it.
	Watch time.Duration
	// Metrics, if set, are kept up to date.
	Metrics *Metrics
}

type controller struct {
	Config
	stream  *stream.Client
	metrics *Metrics
}

// Run serves until ctx ends or NATS fails it.
func Run(ctx context.Context, cfg Config) error {
	client, err := stream.Create(ctx, cfg.Conn, cfg.Replicas)
	if err != nil {
		return err
	}
	cfg.Log = cmp.Or(cfg.Log, slog.Default())
	c := &controller{Config: cfg, stream: client, metrics: cmp.Or(cfg.Metrics, NewMetrics())}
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

// A term is one period as the active controller.
type term struct {
	*controller
	// ctx ends with it, and so do its drivers.
	ctx     context.Context
	running sync.WaitGroup
	mu      sync.Mutex
	drivers map[string]*driver
}

// lead hands each input to its cluster's driver. Drivers run independently, so a cluster that
// is stuck delays no other.
func (c *controller) lead(ctx context.Context) error {
	c.Log.Info("leading")
	defer c.Log.Info("standing by")
	defer c.metrics.lead()()
	g, ctx := errgroup.WithContext(ctx)
	t := &term{controller: c, ctx: ctx, drivers: map[string]*driver{}}
	defer t.running.Wait()
	g.Go(func() error { return t.discover(ctx) })
	for _, name := range []string{"", events.Any} {
		g.Go(func() error { return stream.Kubeconfig.Named(name).Serve(ctx, c.stream, t.kubeconfig) })
		g.Go(func() error { return stream.Access.Named(name).Serve(ctx, c.stream, t.access) })
	}
	g.Go(func() error {
		return c.stream.Inbox(ctx, stream.InboxOptions{Log: c.Log, TrustNames: c.TrustNames}, func(in stream.Input) {
			if d := t.driver(in.Cluster); d != nil {
				d.add(in)
			}
		})
	})
	return g.Wait()
}

// discover starts a driver for every cluster that has a log, including imported
// ones. Such a cluster may get no input, and still have a run that waits for a
// deadline or has a lock to renew.
func (t *term) discover(ctx context.Context) error {
	for {
		clusters, err := t.stream.Clusters(ctx)
		for _, cluster := range clusters {
			t.driver(cluster)
		}
		var again <-chan time.Time
		if err != nil && ctx.Err() == nil {
			t.Log.Warn("looking for clusters", "error", err)
			again = time.After(maxRetryPause)
		} else if t.Watch > 0 {
			again = time.After(t.Watch)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-again:
		}
	}
}

func (t *term) driver(cluster string) *driver {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.drivers[cluster] == nil && (t.Only == "" || cluster == t.Only) {
		d := newDriver(t.controller, cluster)
		t.drivers[cluster] = d
		t.running.Go(func() { d.run(t.ctx) })
	}
	return t.drivers[cluster]
}
