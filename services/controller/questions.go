package controller

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/stream"
	"github.com/pawl/pawl/machines"
)

// questionTimeout bounds the probing for one answer, on the largest cluster.
const questionTimeout = 15 * time.Minute

func (c *controller) status(ctx context.Context, cluster string, _ struct{}) (events.Status, error) {
	state, err := c.replay(ctx, cluster)
	return state.Status(), err
}

// plan probes the hosts by request-reply, and previews a run on their answers.
func (c *controller) plan(ctx context.Context, cluster string, want events.Desired) (events.Plan, error) {
	ctx, cancel := context.WithTimeout(ctx, questionTimeout)
	defer cancel()
	preview, err := c.preview(ctx, cluster, want)
	if err == nil {
		err = c.probeAll(ctx, cluster, preview)
	}
	if err != nil {
		return events.Plan{}, err
	}
	return preview.Plan(), nil
}

// probeAll runs rounds of probes until the preview has all the answers that it needs.
func (c *controller) probeAll(ctx context.Context, cluster string, preview *machines.Preview) error {
	for len(preview.Probes) > 0 {
		if err := c.probeRound(ctx, cluster, preview); err != nil {
			return err
		}
	}
	return nil
}

func (c *controller) probeRound(ctx context.Context, cluster string, preview *machines.Preview) error {
	answers := make([][]events.Event, len(preview.Probes))
	askers := splitProgress(stream.AskerOf(ctx), len(preview.Probes))
	g, ctx := errgroup.WithContext(ctx)
	for i, request := range preview.Probes {
		g.Go(func() (err error) {
			ctx := stream.WithAsker(ctx, askers[i])
			answers[i], err = stream.Look(request.Service()).Ask(ctx, c.stream, cluster, request)
			return err
		})
	}
	if err := g.Wait(); err != nil {
		return err
	}
	preview.Take(slices.Concat(answers...))
	return nil
}

// splitProgress returns askers for n questions, whose progress adds up to that of whole.
func splitProgress(whole stream.Asker, n int) []stream.Asker {
	var (
		mu          sync.Mutex
		done, total int
	)
	parts := make([]stream.Asker, n)
	for i := range parts {
		var wasDone, wasTotal int
		parts[i] = stream.Asker{Deadline: whole.Deadline, Progress: func(isDone, isTotal int) {
			mu.Lock()
			defer mu.Unlock()
			done, total = done+isDone-wasDone, total+isTotal-wasTotal
			wasDone, wasTotal = isDone, isTotal
			whole.Progress(done, total)
		}}
	}
	return parts
}

func (c *controller) preview(ctx context.Context, cluster string, want events.Desired) (*machines.Preview, error) {
	want, err := c.stream.Resolve(ctx, cluster, want)
	if err != nil {
		return nil, err
	}
	state, err := c.replay(ctx, cluster)
	if err != nil {
		return nil, err
	}
	return state.Preview(time.Now(), want)
}

func (c *controller) replay(ctx context.Context, cluster string) (*machines.State, error) {
	state, _, err := c.load(ctx, cluster, func(events.Event) {})
	return state, err
}
