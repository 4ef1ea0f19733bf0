package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/events/stream"
	"github.com/pawl/pawl/integration/internal/sim"
	"github.com/pawl/pawl/integration/internal/stage"
)

func (b *bench) fleet(ctx context.Context) error {
	return errors.Join(
		onStage(ctx, func(s *stage.Stage) error { return b.beside(ctx, s) }),
		onStage(ctx, func(s *stage.Stage) error { return b.crowd(ctx, s) }))
}

// beside times installs with and without a stuck cluster next to them.
func (b *bench) beside(ctx context.Context, s *stage.Stage) error {
	installs := func(prefix string) (times []time.Duration, err error) {
		for i := range 21 {
			began := time.Now()
			if err := converge(ctx, s.Add(fmt.Sprint(prefix, i), before, 3, 7)); err != nil {
				return nil, err
			}
			times = append(times, time.Since(began))
		}
		return times, nil
	}
	alone, err := installs("alone-")
	if err != nil {
		return err
	}
	if err := jam(ctx, s); err != nil {
		return err
	}
	together, err := installs("beside-")
	if err != nil {
		return err
	}
	b.note("an install of 10 nodes: %v alone, and %v beside a stuck cluster", median(alone).Round(time.Millisecond), median(together).Round(time.Millisecond))
	b.judge(ratio(median(together), median(alone)), 1.25, "an install beside a stuck cluster, against one alone")
	return nil
}

// jam leaves a run waiting at a broken balancer for an hour.
func jam(ctx context.Context, s *stage.Stage) error {
	c := s.Add("stuck", before, 3, 7)
	c.Touch(func(w *sim.World) { w.Balancer = sim.Broken })
	following, blocked := context.WithCancel(ctx)
	defer blocked()
	result, err := c.Apply(following, time.Hour, func(r stream.Record) {
		if waits, ok := r.Data.(events.RunBlocked); ok && len(waits.Blockers) > 0 && waits.Blockers[0].Check == "endpoint" {
			blocked()
		}
	})
	if following.Err() == nil {
		return errors.Join(err, fmt.Errorf("the stuck cluster's run ended with %+v", result))
	}
	return ctx.Err()
}

// crowd publishes a whole fleet's manifests at once, and then has a new controller take it over.
func (b *bench) crowd(ctx context.Context, s *stage.Stage) error {
	if err := jam(ctx, s); err != nil {
		return err
	}
	took, err := b.everywhere(ctx, s, events.RunFinished{}, func(name string) (events.Data, error) {
		text, err := json.Marshal(s.Add(name, before, 3, 7).Manifest)
		return events.Desired{Manifest: string(text), Timeout: desired.Duration(time.Hour)}, err
	})
	if err != nil {
		return err
	}
	busy, _, err := s.Usage()
	if err != nil {
		return err
	}
	b.note("%d clusters of 10 nodes, and a stuck one: all built in %.0f s, with %.0f s of the controller's CPU", b.clusters, took.Seconds(), busy.CPU.Seconds())
	b.judge(mib(busy.Peak), 500, "the controller's peak MiB while it builds %d clusters", b.clusters)

	if err := errors.Join(s.KillController(), s.StartController()); err != nil {
		return err
	}
	if took, err = b.everywhere(ctx, s, events.Resumed{}, func(string) (events.Data, error) { return events.Resumed{}, nil }); err == nil {
		b.note("a new controller has answered in each of them after %.0f s", took.Seconds())
	}
	return err
}

// everywhere sends each cluster a wish, and times how long they all take to log an event of a type.
func (b *bench) everywhere(ctx context.Context, s *stage.Stage, end events.Data, wish func(cluster string) (events.Data, error)) (time.Duration, error) {
	ends, err := s.Conn.SubscribeSync("pawl.stored.*." + end.Type().Name())
	if err != nil {
		return 0, err
	}
	began := time.Now()
	g, ctx := errgroup.WithContext(ctx)
	for i := range b.clusters {
		g.Go(func() error {
			name := fmt.Sprint("c", i)
			data, err := wish(name)
			if err == nil {
				_, err = s.Submit(ctx, name, data)
			}
			return err
		})
	}
	g.Go(func() error {
		for range b.clusters {
			var e events.Event
			msg, err := ends.NextMsgWithContext(ctx)
			if err == nil {
				err = e.UnmarshalJSON(msg.Data)
			}
			if err != nil {
				return err
			}
			if run, ok := e.Data.(events.RunFinished); ok && run.Outcome != events.Done {
				return fmt.Errorf("%s ended with %+v", e.Cluster, run.Result)
			}
		}
		return nil
	})
	err = errors.Join(g.Wait(), ends.Unsubscribe())
	return time.Since(began), err
}
