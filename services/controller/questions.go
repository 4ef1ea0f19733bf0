package controller

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/stream"
	"github.com/pawl/pawl/machines"
)

// questionTimeout bounds the probing for one answer, on the largest cluster.
const questionTimeout = 15 * time.Minute

// plan probes the hosts by request-reply, and previews a run on their answers.
func (c *controller) plan(ctx context.Context, cluster string, want events.Desired) (events.Plan, error) {
	ctx, cancel := context.WithTimeout(ctx, questionTimeout)
	defer cancel()
	preview, err := c.preview(ctx, cluster, want)
	if err != nil {
		return events.Plan{}, err
	}
	answers := make([][]events.Event, len(preview.Probes))
	g, ctx := errgroup.WithContext(ctx)
	for i, request := range preview.Probes {
		g.Go(func() (err error) {
			answers[i], err = stream.Look.Ask(ctx, c.stream, cluster, request)
			return err
		})
	}
	if err := g.Wait(); err != nil {
		return events.Plan{}, err
	}
	return preview.Plan(slices.Concat(answers...)), nil
}

// kubeconfig goes through the controller because the log has the hosts' keys
// and the cluster's CA, against which the probe checks what it reads.
func (c *controller) kubeconfig(ctx context.Context, cluster string, want events.Desired) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, questionTimeout)
	defer cancel()
	preview, err := c.preview(ctx, cluster, want)
	if err != nil {
		return "", err
	}
	return stream.Credentials.Ask(ctx, c.stream, cluster, preview.Planes())
}

func (c *controller) preview(ctx context.Context, cluster string, want events.Desired) (*machines.Preview, error) {
	want, err := c.stream.Resolve(ctx, cluster, want)
	if err != nil {
		return nil, err
	}
	state, _, err := c.replay(ctx, cluster)
	if err != nil {
		return nil, err
	}
	return state.Preview(time.Now(), want)
}
