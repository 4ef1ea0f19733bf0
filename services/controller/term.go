package controller

import (
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/stream"
)

// maxClusters is how many may have a driver before a message for a new name is refused.
const maxClusters = 10_000

// A term is one period as the active controller.
type term struct {
	*controller
	// ctx ends with it, and so do its drivers.
	ctx     context.Context
	running sync.WaitGroup
	fleet   *fleet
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
	t.fleet = newFleet(t)
	defer t.running.Wait()
	g.Go(func() error { return t.discover(ctx) })
	for _, name := range []string{"", events.Any} {
		g.Go(func() error { return stream.Kubeconfig.Named(name).Serve(ctx, c.stream, t.kubeconfig) })
		g.Go(func() error { return stream.Access.Named(name).Serve(ctx, c.stream, t.access) })
	}
	if c.serves() {
		t.running.Go(func() { t.fleet.keep(ctx, t.fleet.drive) })
		g.Go(func() error { return stream.Rollouts.ServeFleet(ctx, c.stream, t.fleet.status) })
		g.Go(func() error { return stream.RolloutPlan.ServeFleet(ctx, c.stream, t.fleet.plan) })
	}
	g.Go(func() error {
		return c.stream.Inbox(ctx, stream.InboxOptions{Log: c.Log, TrustNames: c.TrustNames}, t.deliver)
	})
	return g.Wait()
}

func (t *term) deliver(in stream.Input) {
	if in.Cluster == events.Fleet {
		t.fleet.receive(in)
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.drivers[in.Cluster] == nil && len(t.drivers) >= maxClusters {
		t.turnAway(in, fmt.Sprintf("the controller keeps %d clusters, which is the most that it may", maxClusters))
	} else if d := t.driver(in.Cluster); d != nil {
		d.receive(in)
	}
}

// discover starts a driver for every cluster that has a log, including imported
// ones. Such a cluster may get no input, and still have a run that waits for a
// deadline or has a lock to renew.
func (t *term) discover(ctx context.Context) error {
	for {
		clusters, err := t.stream.Clusters(ctx)
		t.mu.Lock()
		for _, cluster := range clusters {
			t.driver(cluster)
		}
		t.mu.Unlock()
		var again <-chan time.Time
		if err != nil && ctx.Err() == nil {
			t.Log.Warn("looking for clusters", "error", err)
			again = time.After(maxRetryPause)
		} else if t.serves() {
			t.fleet.board.list(clusters)
			again = time.After(t.Watch)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-again:
		}
	}
}

// driver returns a cluster's, which it starts if need be. Call it with the lock held.
func (t *term) driver(cluster string) *driver {
	if t.drivers[cluster] == nil && (t.Only == "" || cluster == t.Only) {
		d := &driver{desk: newDesk(t, cluster), issues: make(chan issue)}
		t.drivers[cluster] = d
		t.running.Go(func() { d.keep(t.ctx, d.drive) })
	}
	return t.drivers[cluster]
}

// hold returns a cluster's driver, or nil, and keeps it from retiring until release is called.
func (t *term) hold(cluster string) (d *driver, release func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if d = t.driver(cluster); d != nil {
		d.holds.Add(1)
	}
	return d, func() { d.holds.Add(-1); d.notify() }
}

// retire forgets a driver that has no log and no input, so that a message to a name which is no cluster's leaves nothing behind.
func (t *term) retire(d *driver) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !d.empty() || d.holds.Load() > 0 {
		return false
	}
	t.metrics.forget(d.cluster)
	t.fleet.board.drop(d.cluster)
	delete(t.drivers, d.cluster)
	return true
}

// wake has a cluster's driver look at its order.
func (t *term) wake(cluster string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if d := t.driver(cluster); d != nil {
		d.notify()
	}
}
