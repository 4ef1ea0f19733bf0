package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/pawl/pawl/cmd/pawl/internal/local"
	"github.com/pawl/pawl/cmd/pawl/internal/view"
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/stream"
	"github.com/pawl/pawl/machines"
)

// unbuiltWait is how long a pause tries the hosts of a cluster that the log has yet to find on them.
const unbuiltWait = 10 * time.Second

// A telling is a pause or a resume on its way to the log and the control planes.
type telling struct {
	*app
	name string
	mark events.PauseMark
	// manifest names the control planes. Without one, the log does.
	manifest *manifest
	// managed tells that the cluster has none, so that the log alone keeps its pause.
	managed bool
	// id stays the same if the state folder changes hands in mid-command, so that it is logged once.
	id string
}

// tell logs a pause or a resume, and leaves it on the control planes.
func (a *app) tell(ctx context.Context, mark events.PauseMark, outcome string) (err error) {
	t := &telling{app: a, mark: mark, id: rand.Text()}
	if err := t.findCluster(ctx); err != nil {
		return err
	}
	say := func(ctx context.Context, store *local.Store) error {
		ctx, cancel := context.WithTimeout(ctx, a.timeout)
		defer cancel()
		logged, err := t.deliver(ctx, store.Stream)
		if err != nil {
			return err
		}
		return a.show(logged, func(w io.Writer) { fmt.Fprintln(w, "Cluster", t.name, outcome) })
	}
	if a.served() {
		return a.visit(ctx, say)
	}
	folder := a.folder()
	if _, err := os.Stat(folder.Dir); errors.Is(err, fs.ErrNotExist) && t.manifest != nil {
		// The control planes keep it, so it needs no folder and leaves none.
		if folder.Dir, err = os.MkdirTemp("", "pawl-"); err != nil {
			return err
		}
		defer os.RemoveAll(folder.Dir)
	}
	return a.explainDamage(folder.Tell(ctx, t.name, say))
}

// findCluster takes no more than the name from a manifest that is not valid, or that has no hosts.
func (t *telling) findCluster(ctx context.Context) (err error) {
	if t.cluster == "" && t.hasManifest() {
		if m, err := t.load(ctx); err == nil {
			if t.name, t.managed = m.Name, m.Cloud.Managed(); !t.managed {
				t.manifest = m
			}
			return nil
		}
	}
	if t.name, err = t.named(ctx); err == nil && t.name == "" {
		return badInput("no manifest here names a cluster: name a manifest with -m, or a cluster with --cluster")
	}
	return err
}

func (t *telling) deliver(ctx context.Context, client *stream.Client) (events.Event, error) {
	logged, before, err := t.log(ctx, client)
	if err != nil {
		return logged, err
	}
	if t.managed {
		t.warn(fmt.Sprintf("a managed cluster has no control plane to keep it, so it holds only for runs from %s", t.place()))
		return logged, nil
	}
	if before.CA == "" && (before.Run != nil || t.served()) {
		// The runs come from this log and have found no cluster yet, so hosts that do not answer are no failure.
		briefly, cancel := context.WithTimeout(ctx, unbuiltWait)
		defer cancel()
		if _, err := t.share(briefly, client, logged); err != nil {
			t.warn(fmt.Sprintf("it holds for runs from %s, and has yet to reach the control planes: %v", t.place(), err))
		}
		return logged, nil
	}
	return t.share(ctx, client, logged)
}

// log publishes the operator's word unless the log has it, and returns its event and the status before that.
func (t *telling) log(ctx context.Context, client *stream.Client) (logged events.Event, before events.Status, err error) {
	state := machines.New(t.name)
	head, err := client.Replay(ctx, t.name, func(r stream.Record) {
		if state.Apply(r.Event); r.Cause == t.id {
			logged = r.Event
		}
	})
	switch before = state.Status(); {
	case err != nil, logged.ID != "":
		return logged, before, err
	case head.Sequence == 0 && t.manifest == nil && !t.managed:
		return logged, before, fmt.Errorf("%w, and no valid manifest names its control planes", t.noLogOf(t.name))
	}
	var wish events.Data = events.Resumed{Actor: t.mark.Actor, At: t.mark.At}
	if t.mark.Paused {
		wish = events.Paused{Reason: t.mark.Reason, Actor: t.mark.Actor, At: t.mark.At}
	}
	if err := client.WishAs(ctx, t.name, t.id, wish); err != nil {
		return logged, before, err
	}
	err = client.Follow(ctx, t.name, head, func(r stream.Record) bool {
		logged = r.Event
		return r.Cause != t.id
	})
	if err != nil {
		err = fmt.Errorf("it is queued, and no controller has logged it yet: %w", err)
	}
	return logged, before, err
}

// share has the log's mark left on the control planes, and requires that enough have it.
func (t *telling) share(ctx context.Context, client *stream.Client, logged events.Event) (events.Event, error) {
	var want events.Desired
	if t.manifest != nil {
		want.Manifest = t.manifest.text
	}
	shared, err := stream.SharePause.Ask(ctx, client, t.name, want)
	if err == nil && shared.Latest.Paused != t.mark.Paused && !shared.Latest.At.IsZero() {
		// The opposite word came from a clock that is ahead of this one. The operator's is later all the same.
		t.id, t.mark.At = rand.Text(), shared.Latest.Next()
		if logged, _, err = t.log(ctx, client); err == nil {
			shared, err = stream.SharePause.Ask(ctx, client, t.name, want)
		}
	}
	if err != nil {
		return logged, fmt.Errorf("it may not have reached the control planes: %w", err)
	}
	// A run needs most of the control planes, so it meets a pause that half of them
	// have. A resume that it misses only keeps it waiting.
	reached, all := len(shared.Reached), len(shared.Reached)+len(shared.Missed)
	if reached == 0 && all > 0 || t.mark.Paused && 2*reached < all {
		return logged, exit(exitHalted, fmt.Errorf("it has reached %d of %d control planes, so a run from another state folder may not see it\n%s",
			reached, all, view.Result(events.Result{Outcome: events.Halted, Blockers: shared.Missed})))
	}
	for _, b := range shared.Missed {
		t.warn(fmt.Sprintf("%s did not get it, and the others speak for it: %s", b.Node, b.Saw))
	}
	return logged, nil
}
