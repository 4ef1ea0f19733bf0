package stream

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	// pullExpiry is how long a pull stays open, and so how soon a pull that the server lost is repeated.
	pullExpiry = 5 * time.Second
	// pullBytes is the most that one pull fetches, unless a single message may be
	// larger. NATS drops a client as a slow consumer once 64 MiB are waiting for it.
	pullBytes = 8 << 20
	// pullOverhead allows for a message's subjects, which count against a pull.
	pullOverhead = 64 << 10
)

// consume passes a consumer's messages to handle until that fails or ctx ends.
func (c *Client) consume(ctx context.Context, consumer jetstream.Consumer, handle func(jetstream.Msg) error) error {
	limit := jetstream.PullMaxMessagesWithBytesLimit(jetstream.DefaultMaxMessages, int(max(pullBytes, c.conn.MaxPayload()))+pullOverhead)
	msgs, err := consumer.Messages(limit, jetstream.PullExpiry(pullExpiry), jetstream.PullHeartbeat(pullExpiry/2))
	if err != nil {
		return err
	}
	defer msgs.Stop()
	for {
		msg, err := msgs.Next(jetstream.NextContext(ctx))
		switch {
		case errors.Is(err, jetstream.ErrNoHeartbeat):
			// Missed heartbeats mean either an outage, which ends by itself, or a deleted consumer.
			err = checkConsumerExists(ctx, consumer)
			if err != nil {
				return err
			}
		case err != nil:
			return err
		default:
			if err := handle(msg); err != nil {
				return err
			}
		}
	}
}

func checkConsumerExists(ctx context.Context, consumer jetstream.Consumer) error {
	ctx, cancel := context.WithTimeout(ctx, pullExpiry)
	defer cancel()
	if _, err := consumer.Info(ctx); errors.Is(err, jetstream.ErrConsumerNotFound) || errors.Is(err, jetstream.ErrStreamNotFound) {
		return err
	}
	return nil
}
