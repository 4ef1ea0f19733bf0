package stream

import (
	"context"
	"strings"
	"testing"

	"github.com/pawl/pawl/events"
)

func TestAPanicOverOneClusterStopsNoOther(t *testing.T) {
	ctx, c := open(t)
	work := func(cluster string) {
		if cluster == "cursed" {
			panic("at the disco")
		}
	}
	background(ctx, t, func(ctx context.Context) error {
		return Status.Serve(ctx, c, func(_ context.Context, cluster string, _ struct{}) (events.Status, error) {
			work(cluster)
			return events.Status{}, nil
		})
	})
	if _, err := Status.Ask(ctx, c, "cursed", struct{}{}); err == nil || !strings.Contains(err.Error(), "at the disco") {
		t.Errorf("the question that panics: %v", err)
	}
	_, err := Status.Ask(ctx, c, "prod", struct{}{})
	check(t, err)

	taken := make(chan string, 100)
	background(ctx, t, func(ctx context.Context) error {
		return c.Requests(ctx, quiet, events.Any, events.Probe, func(_ context.Context, e events.Event) error {
			taken <- e.Cluster
			work(e.Cluster)
			return nil
		})
	})
	grow(ctx, t, c, "cursed", Head{}, events.ProbeRequested{})
	receive(ctx, t, taken)
	grow(ctx, t, c, "prod", Head{}, events.ProbeRequested{})
	for receive(ctx, t, taken) != "prod" {
		t.Log("the request that panics came again")
	}
}
