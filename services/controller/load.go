package controller

import (
	"context"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/stream"
	"github.com/pawl/pawl/machines"
)

// load folds a cluster's log from its latest snapshot, or from its start if that snapshot is of no use. The state is never nil.
func (c *controller) load(ctx context.Context, cluster string, visit func(events.Event)) (*machines.State, stream.Head, error) {
	if err := c.replays.Acquire(ctx, 1); err != nil {
		return machines.New(cluster), stream.Head{}, err
	}
	defer c.replays.Release(1)
	from, err := c.stream.BeforeSnapshot(ctx, cluster, machines.SnapshotFormat)
	if err != nil {
		return machines.New(cluster), stream.Head{}, err
	}
	for ; ; from = (stream.Head{}) {
		state := machines.New(cluster)
		head, err := c.stream.ReplayUnsealed(ctx, cluster, from, func(r stream.Record) {
			state.Apply(r.Event)
			visit(r.Event)
		})
		switch {
		case err != nil || state.Err() == nil:
			return state, head, err
		case from.Sequence == 0:
			return state, head, &stream.DamageError{Cluster: cluster, Sequence: head.Sequence, Reason: state.Err().Error()}
		}
	}
}
