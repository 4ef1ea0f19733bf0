package drain

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const restartPoll = 500 * time.Millisecond

// keepTrying calls try until it succeeds, and tells met of each obstacle on the way.
// It returns the last obstacle beside the error that ended the wait.
func keepTrying(ctx context.Context, timeout time.Duration, try func(context.Context) error, met func(obstacle error, first bool)) (obstacle, err error) {
	err = wait.PollUntilContextTimeout(ctx, restartPoll, timeout, true, func(ctx context.Context) (bool, error) {
		err := try(ctx)
		if err != nil && ctx.Err() == nil {
			met(err, obstacle == nil)
			obstacle = err
		}
		return err == nil, nil
	})
	return obstacle, err
}
