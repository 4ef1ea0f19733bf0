package ibm

import (
	"context"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/pawl/pawl/services/internal/grant"
)

const (
	// retryTimeout is how long a step retries transient faults.
	retryTimeout = 5 * time.Minute
	// visibilityTimeout is how long the provider may take to show a request that it has accepted.
	visibilityTimeout = 5 * time.Minute
)

// work is one granted step.
type work struct {
	client *client
	*grant.Step
}

func newBackOff() backoff.BackOff {
	return &backoff.ExponentialBackOff{InitialInterval: 200 * time.Millisecond, Multiplier: 1.5, RandomizationFactor: 0.2, MaxInterval: 10 * time.Second}
}

// retry waits out the transient faults of a call that is safe to repeat.
func (w work) retry(ctx context.Context, call func() error) error {
	var lastMessage string
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		err := call()
		if err != nil && !isTransient(err) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(newBackOff()), backoff.WithMaxElapsedTime(retryTimeout), backoff.WithNotify(func(err error, _ time.Duration) {
		if err.Error() != lastMessage {
			lastMessage = err.Error()
			w.Say("trying again: " + lastMessage)
		}
	}))
	return err
}

// await polls until the provider shows something. It returns false only after a successful
// poll that began after the deadline, since a failed poll proves nothing.
func (w work) await(ctx context.Context, deadline time.Time, what string, poll func() (bool, error)) (visible bool, err error) {
	pauses := newBackOff()
	for first := true; ; first = false {
		last := !time.Now().Before(deadline)
		err = w.retry(ctx, func() (err error) {
			visible, err = poll()
			return err
		})
		if visible || last || err != nil {
			return visible, err
		}
		if first {
			w.Say(fmt.Sprintf("waiting up to %v for IBM Cloud to show %s", time.Until(deadline).Round(time.Second), what))
		}
		select {
		case <-time.After(min(pauses.NextBackOff(), time.Until(deadline))):
		case <-ctx.Done():
			return false, ctx.Err()
		}
	}
}

// cluster looks up the step's cluster, and retries transient faults.
func (w work) cluster(ctx context.Context) (c cluster, err error) {
	err = w.retry(ctx, func() (err error) {
		c, err = w.client.cluster(ctx)
		return err
	})
	return c, err
}
