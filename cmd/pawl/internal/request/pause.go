package request

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"time"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/cmd/pawl/internal/local"
	"github.com/pawl/pawl/cmd/pawl/internal/manifest"
	"github.com/pawl/pawl/cmd/pawl/internal/store"
	"github.com/pawl/pawl/cmd/pawl/internal/view"
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/stream"
)

// newClusterWait is how long a pause tries the hosts if the log has not found a cluster on them yet.
const newClusterWait = 10 * time.Second

// A pauseChange is a pause or a resume on its way to the log and the control planes.
type pauseChange struct {
	*Runner
	cluster string
	mark    events.PauseMark
	// manifest names the control planes. Without one, the log does.
	manifest *manifest.Manifest
	// managed is true if the cluster has no control planes, so that only the log keeps its pause.
	managed bool
	// id stays the same if the state folder changes hands in mid-command, so that the change is logged once.
	id string
}

// SetPause logs a pause or a resume, leaves it on the control planes, and prints
// the outcome. If cluster is empty, the manifest names it.
func (r *Runner) SetPause(ctx context.Context, cluster string, mark events.PauseMark, outcome string) error {
	mark.Actor = r.Actor
	c := &pauseChange{Runner: r, cluster: cluster, mark: mark, id: rand.Text()}
	if cluster == "" {
		if err := c.findCluster(ctx); err != nil {
			return err
		}
	}
	tell := func(ctx context.Context, opened *local.Store) error {
		ctx, cancel := context.WithTimeout(ctx, r.Timeout)
		defer cancel()
		logged, err := c.deliver(ctx, opened.Stream)
		if err != nil {
			return err
		}
		return r.Console.Show(logged, func(w io.Writer) { fmt.Fprintln(w, "Cluster", c.cluster, outcome) })
	}
	if c.managed && r.Store.HasHistory() {
		return r.Store.Record(ctx, c.cluster, tell) // the history would take the place of a log that had it alone
	}
	// The control planes keep the pause, so with a manifest it needs no state folder.
	return r.Store.Tell(ctx, c.cluster, c.manifest != nil, tell)
}

// findCluster takes only the name from a manifest that is not valid, or that has no hosts.
func (c *pauseChange) findCluster(ctx context.Context) error {
	m, err := c.Manifests.Load(ctx, c.Store.Served())
	if err == nil {
		c.cluster, c.managed = m.Name, m.Cloud.Managed()
		if !c.managed {
			c.manifest = m
		}
		return nil
	}
	c.cluster, err = c.Manifests.ClusterName(ctx)
	if err == nil && c.cluster == "" {
		return exit.BadInput("no manifest here names a cluster: name a manifest with -m, or a cluster with --cluster")
	}
	return err
}

func (c *pauseChange) deliver(ctx context.Context, client *stream.Client) (events.Event, error) {
	logged, before, err := c.log(ctx, client)
	if err != nil {
		return logged, err
	}
	if c.managed {
		c.Console.Warn(fmt.Sprintf("a managed cluster has no control plane to keep it, so it holds only for runs from %s", c.Store))
		return logged, nil
	}
	if before.CA == "" && (before.Run != nil || c.Store.Served()) {
		// The runs come from this log and have found no cluster yet, so hosts that do not answer are no failure.
		short, cancel := context.WithTimeout(ctx, newClusterWait)
		defer cancel()
		if _, err := c.share(short, client, logged); err != nil {
			c.Console.Warn(fmt.Sprintf("it holds for runs from %s, and has yet to reach the control planes: %v", c.Store, err))
		}
		return logged, nil
	}
	return c.share(ctx, client, logged)
}

// log publishes the change unless the log has it, and returns its event and the status before that.
func (c *pauseChange) log(ctx context.Context, client *stream.Client) (logged events.Event, before events.Status, err error) {
	state, head, err := store.Replay(ctx, client, c.cluster, func(e events.Event) {
		if e.Cause == c.id {
			logged = e
		}
	})
	before = state.Status()
	switch {
	case err != nil, logged.ID != "":
		return logged, before, err
	case head.Sequence == 0 && c.manifest == nil && !c.managed:
		return logged, before, fmt.Errorf("%w, and no valid manifest names its control planes", c.Store.NoLogOf(c.cluster))
	}
	var data events.Data = events.Resumed{Actor: c.mark.Actor, At: c.mark.At}
	if c.mark.Paused {
		data = events.Paused{Reason: c.mark.Reason, Actor: c.mark.Actor, At: c.mark.At}
	}
	logged, err = send(ctx, client, c.cluster, head, c.id, data)
	return logged, before, err
}

// send publishes a request, and returns the first event after head that answers it.
func send(ctx context.Context, client *stream.Client, cluster string, head stream.Head, id string, request events.Data) (answer events.Event, _ error) {
	err := client.UnlessDeclined(ctx, cluster, id, func(ctx context.Context) error {
		if err := client.SubmitAs(ctx, cluster, id, request); err != nil {
			return err
		}
		err := client.Follow(ctx, cluster, head, func(r stream.Record) bool {
			answer = r.Event
			return r.Cause != id
		})
		if err != nil {
			return fmt.Errorf("it is queued, and no controller has logged it yet: %w", err)
		}
		return nil
	})
	return answer, err
}

// share has the log's mark left on the control planes, and requires that enough have it.
func (c *pauseChange) share(ctx context.Context, client *stream.Client, logged events.Event) (events.Event, error) {
	var want events.Desired
	if c.manifest != nil {
		want.Manifest = c.manifest.Text
	}
	shared, err := stream.SharePause.Ask(ctx, client, c.cluster, want)
	if err == nil && shared.Latest.Paused != c.mark.Paused && !shared.Latest.At.IsZero() {
		// The opposite change came from a clock that is ahead of this one, so date this change after it.
		c.id, c.mark.At = rand.Text(), shared.Latest.Next()
		logged, _, err = c.log(ctx, client)
		if err == nil {
			shared, err = stream.SharePause.Ask(ctx, client, c.cluster, want)
		}
	}
	if err != nil {
		return logged, fmt.Errorf("it may not have reached the control planes: %w", err)
	}
	// A run needs most of the control planes, so it meets a pause that half of them
	// have. A resume that it misses only keeps it waiting.
	reached, all := len(shared.Reached), len(shared.Reached)+len(shared.Missed)
	reachedNone, underHalf := reached == 0 && all > 0, 2*reached < all
	if reachedNone || c.mark.Paused && underHalf {
		return logged, exit.With(exit.Halted, fmt.Errorf("it has reached %d of %d control planes, so a run from another state folder may not see it\n%s",
			reached, all, view.Result(events.Result{Outcome: events.Halted, Blockers: shared.Missed})))
	}
	for _, b := range shared.Missed {
		c.Console.Warn(fmt.Sprintf("%s did not get it, and the others speak for it: %s", b.Node, b.Saw))
	}
	return logged, nil
}
