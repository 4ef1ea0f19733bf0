package stream

import (
	"context"
	"testing"

	"github.com/pawl/pawl/events"
)

func TestAReplicaThatStopsLeavesItsQuestionToAnother(t *testing.T) {
	ctx, c := open(t)
	asked := make(chan struct{})
	stop := background(ctx, t, func(ctx context.Context) error {
		return Kubeconfig.Serve(ctx, c, func(ctx context.Context, _ string, _ events.Desired) (string, error) {
			close(asked)
			<-ctx.Done()
			return "", ctx.Err()
		})
	})
	background(ctx, t, func(ctx context.Context) error {
		<-asked
		stop()
		return Kubeconfig.Serve(ctx, c, func(context.Context, string, events.Desired) (string, error) { return "the second", nil })
	})
	if got, err := Kubeconfig.Ask(ctx, c, "prod", events.Desired{}); got != "the second" {
		t.Errorf("got %q, %v", got, err)
	}
}
