package controller

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/stream"
	"github.com/pawl/pawl/machines"
)

// A driver takes one cluster's inputs in order, and appends what follows.
type driver struct {
	*controller
	cluster string

	mu      sync.Mutex
	queue   []stream.Input
	arrived chan struct{}
}

func newDriver(c *controller, cluster string) *driver {
	return &driver{controller: c, cluster: cluster, arrived: make(chan struct{}, 1)}
}

func (d *driver) offer(in stream.Input) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.queue = append(d.queue, in)
	select {
	case d.arrived <- struct{}{}:
	default:
	}
}

// waiting returns the inputs for the next decision. They stay in the queue.
func (d *driver) waiting() []stream.Input {
	d.mu.Lock()
	defer d.mu.Unlock()
	inputs := d.queue[:min(len(d.queue), machines.MaxInputs)]
	if i := slices.IndexFunc(inputs, isDesired); i >= 0 {
		inputs = inputs[:max(i, 1)]
	}
	return slices.Clone(inputs)
}

func isDesired(in stream.Input) bool {
	_, ok := in.Data.(events.Desired)
	return ok
}

// settle acknowledges inputs whose consequences are stored.
func (d *driver) settle(inputs []stream.Input) (more bool) {
	for _, in := range inputs {
		// An input that comes again changes nothing, so a lost ack is harmless.
		_ = in.Ack()
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.queue = d.queue[len(inputs):]
	return len(d.queue) > 0
}

// run drives the cluster until ctx ends. After any error it starts again from
// the log, which also shows whether a doubtful append landed.
func (d *driver) run(ctx context.Context) {
	retry := backoff.NewExponentialBackOff()
	for {
		began := time.Now()
		err := d.drive(ctx)
		if ctx.Err() != nil {
			return
		}
		if errors.As(err, new(*stream.DamageError)) {
			d.log.Error("changing nothing", "cluster", d.cluster, "error", err)
		} else {
			d.log.Warn("replaying the log", "cluster", d.cluster, "error", err)
		}
		if time.Since(began) > retry.MaxInterval {
			retry.Reset()
		}
		select {
		case <-ctx.Done():
		case <-time.After(retry.NextBackOff()):
		}
	}
}

func (d *driver) drive(ctx context.Context) error {
	state, head, err := d.replay(ctx, d.cluster)
	if err != nil {
		return err
	}
	var renewals sync.WaitGroup
	defer renewals.Wait()
	renewal := time.NewTicker(machines.RenewEvery)
	defer renewal.Stop()
	for {
		inputs := d.waiting()
		resolved, err := d.resolve(ctx, inputs)
		if err != nil {
			return err
		}
		batch, wake := state.Decide(time.Now(), resolved...)
		if head, err = d.stream.Append(ctx, head, batch); err != nil {
			return err
		}
		if err := d.stream.Announce(batch); err != nil {
			return err
		}
		if d.settle(inputs) {
			wake = time.Now()
		}

		var alarm <-chan time.Time
		if !wake.IsZero() {
			alarm = time.After(time.Until(wake))
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-d.arrived:
		case <-alarm:
		case <-renewal.C:
			if r := state.Renewal(); r != nil {
				renewals.Go(func() { d.renew(ctx, *r) })
			}
		}
	}
}

func (d *driver) resolve(ctx context.Context, inputs []stream.Input) ([]events.Event, error) {
	resolved := make([]events.Event, len(inputs))
	for i, in := range inputs {
		resolved[i] = in.Event
		if want, ok := in.Data.(events.Desired); ok {
			var err error
			if resolved[i].Data, err = d.stream.Resolve(ctx, d.cluster, want); err != nil {
				return nil, err
			}
		}
	}
	return resolved, nil
}

// renew shows other stores that the run is alive. It comes from here so that
// the lock lapses when the run's controller stops or freezes.
func (d *driver) renew(ctx context.Context, r events.Renewal) {
	ctx, cancel := context.WithTimeout(ctx, machines.RenewEvery)
	defer cancel()
	if _, err := stream.Renew.Ask(ctx, d.stream, d.cluster, r); err != nil {
		d.log.Debug("the lock was not renewed", "cluster", d.cluster, "error", err)
	}
}

func (c *controller) replay(ctx context.Context, cluster string) (*machines.State, stream.Head, error) {
	state := machines.New(cluster)
	head, err := c.stream.Replay(ctx, cluster, func(r stream.Record) { state.Apply(r.Event) })
	return state, head, err
}
