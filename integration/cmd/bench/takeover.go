package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/events/stream"
	"github.com/pawl/pawl/integration/internal/stage"
)

// takeover times a new controller on a fleet with some history, and with ten times that. To run it all
// would take an hour, so one cluster lives through it, and each of the fleet gets a copy of that log.
func (b *bench) takeover(ctx context.Context) error {
	var runs [][]events.Event
	if err := onStage(ctx, func(s *stage.Stage) (err error) {
		runs, err = lifetimeOfOne(ctx, s)
		return err
	}); err != nil {
		return err
	}
	return onStageWith(ctx, stage.Options{Watch: 24 * time.Hour, NoHosts: true}, func(s *stage.Stage) error {
		if err := s.KillController(); err != nil {
			return err
		}
		heads := make([]stream.Head, b.clusters)
		var times [2]time.Duration
		for i, some := range [][][]events.Event{runs[:1], runs[1:]} {
			for _, run := range some {
				if err := copyToAll(ctx, s, heads, run); err != nil {
					return err
				}
			}
			took, peak, err := b.timeTakeovers(ctx, s, heads)
			if err != nil {
				return err
			}
			times[i] = took
			b.note("%d clusters of %d events: a new controller has answered in each after %v", b.clusters, heads[0].Sequence, took.Round(time.Millisecond))
			b.judge(mib(peak), 500, "its peak MiB in a takeover, at %d events a cluster", heads[0].Sequence)
		}
		b.judge(ratio(times[1], times[0]), 2, "a takeover of %d clusters after ten times the history", b.clusters)
		return nil
	})
}

// lifetimeOfOne installs a cluster, and upgrades it until its log is ten times as long. It returns the events from each run's start to the next.
func lifetimeOfOne(ctx context.Context, s *stage.Stage) (runs [][]events.Event, _ error) {
	c := s.Add("one", before, 3, 7)
	for installed := uint64(0); installed == 0 || c.Head.Sequence < 10*(installed+takeoverTries+2); c.Manifest.Kubernetes.Patch++ {
		if err := converge(ctx, c); err != nil {
			return nil, err
		}
		installed = cmp.Or(installed, c.Head.Sequence)
	}
	// The answer to this comes after the last run's snapshot.
	id, err := s.Submit(ctx, c.Manifest.Name, events.Resumed{})
	if err != nil {
		return nil, err
	}
	err = s.Follow(ctx, c.Manifest.Name, stream.Head{}, func(r stream.Record) bool {
		if _, starts := r.Data.(events.RunStarted); starts {
			runs = append(runs, nil)
		}
		runs[len(runs)-1] = append(runs[len(runs)-1], r.Event)
		return r.Cause != id
	})
	return runs, err
}

// copyToAll appends one run to every cluster's log, so that the logs lie mixed in the stream as real ones do.
func copyToAll(ctx context.Context, s *stage.Stage, heads []stream.Head, run []events.Event) error {
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(4)
	for i := range heads {
		g.Go(func() (err error) {
			name, copies := fmt.Sprint("c", i), make([]events.Event, len(run))
			for j, e := range run {
				e.Cluster, e.Sequence = name, heads[i].Sequence+uint64(j)+1
				copies[j] = e.WithManifests(func(m desired.Cluster) desired.Cluster { m.Name = name; return m })
			}
			heads[i], err = s.Append(ctx, heads[i], copies)
			return err
		})
	}
	return g.Wait()
}

const takeoverTries = 3

// timeTakeovers returns the median time and the highest peak, and leaves no controller running.
func (b *bench) timeTakeovers(ctx context.Context, s *stage.Stage, heads []stream.Head) (_ time.Duration, peak int64, _ error) {
	var times []time.Duration
	for range takeoverTries {
		if err := s.StartController(); err != nil {
			return 0, 0, err
		}
		took, err := b.everywhere(ctx, s, events.Resumed{}, func(string) (events.Data, error) { return events.Resumed{}, nil })
		used, _, unknown := s.Usage()
		if err := errors.Join(err, unknown, s.KillController()); err != nil {
			return 0, 0, err
		}
		times, peak = append(times, took), max(peak, used.Peak)
	}
	for i := range heads {
		var err error
		if heads[i], err = s.ReplayAfter(ctx, fmt.Sprint("c", i), heads[i], func(stream.Record) {}); err != nil {
			return 0, 0, err
		}
	}
	return median(times), peak, nil
}
