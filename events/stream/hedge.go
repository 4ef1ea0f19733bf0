package stream

import (
	"context"
	"time"
)

// hedgeInterval is how long a read may go unanswered before another is sent.
const hedgeInterval = 2 * time.Second

// hedgedRead repeats a JetStream read until one of the attempts is answered, because NATS
// silently drops requests while it elects a leader. Earlier attempts are not cancelled, so the
// answer of a server that is only slow still counts.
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
