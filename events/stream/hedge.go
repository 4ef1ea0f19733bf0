package stream

import (
	"context"
	"time"
)

// hedgeInterval is how long a read goes unanswered before it is made again.
const hedgeInterval = 2 * time.Second

// hedgedRead makes a read of JetStream's again and again, until one of them is
// answered. NATS drops requests in silence while it elects a leader. None is given
// up for a later one, so a server that is only slow is still heard.
func hedgedRead[T any](ctx context.Context, read func(context.Context) (T, error)) (T, error) {
	type result struct {
		value T
		err   error
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	first := make(chan result, 1)
	ticker := time.NewTicker(hedgeInterval)
	defer ticker.Stop()
	for {
		go func() {
			value, err := read(ctx)
			select {
			case first <- result{value, err}:
			default:
			}
		}()
		select {
		case r := <-first:
			return r.value, r.err
		case <-ticker.C:
		}
	}
}
