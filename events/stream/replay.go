package stream

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/pawl/pawl/events"
)

// followPollInterval is how long a follower waits for a live event before it reads the log again.
const followPollInterval = 2 * time.Second

// Clusters lists, in order, the clusters that have or once had a log.
func (c *Client) Clusters(ctx context.Context) ([]string, error) {
	names, err := c.reader.clusters(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing clusters: %w", err)
	}
	return names, nil
}

// Replay passes each event of a cluster's log to visit, in order, and returns
// the head. It checks the chain as it goes, and stops with a [*DamageError]
// where it breaks.
func (c *Client) Replay(ctx context.Context, cluster string, visit func(Record)) (Head, error) {
	return c.ReplayAfter(ctx, cluster, Head{}, visit)
}

// ReplayAfter is [Client.Replay] for the events after a head. That may be one that was kept as JSON, or came from an export.
func (c *Client) ReplayAfter(ctx context.Context, cluster string, head Head, visit func(Record)) (Head, error) {
	if err := c.locate(ctx, cluster, &head); err != nil {
		return head, err
	}
	err := c.catchUp(ctx, cluster, &head, func(r Record) bool {
		visit(r)
		return true
	})
	return head, err
}

// errStopReading ends a read whose visitor has returned false.
var errStopReading = errors.New("enough")

// catchUp moves head to where the log ended when it was called, or beyond.
func (c *Client) catchUp(ctx context.Context, cluster string, head *Head, visit func(Record) bool) error {
	x, err := c.reader.extent(ctx, cluster, extentRequest{Start: head.Sequence == 0})
	if err != nil {
		return fmt.Errorf("reading the log of %s: %w", cluster, err)
	}
	if err := c.walk(ctx, cluster, x, head, visit); err != nil {
		return err
	}
	if head.Sequence < x.Checkpoint.Sequence {
		return &DamageError{cluster, head.Sequence + 1, fmt.Sprintf("the log ends here, and it once reached event %d", x.Checkpoint.Sequence)}
	}
	return nil
}

// walk moves head along the chain to the end of an extent.
func (c *Client) walk(ctx context.Context, cluster string, x extent, head *Head, visit func(Record) bool) error {
	head.position = max(head.position, x.Start)
	for page, err := range c.pages(ctx, cluster, head.position, x.End) {
		if err != nil {
			return fmt.Errorf("reading the log of %s after event %d: %w", cluster, head.Sequence, err)
		}
		for _, l := range page {
			if l.Stray {
				head.position = l.Position
				continue
			}
			r, err := head.next(cluster, l)
			if err != nil {
				return err
			}
			if r.Sequence == x.Checkpoint.Sequence && r.Head.Hash != x.Checkpoint.Hash {
				return &DamageError{cluster, r.Sequence, "its hash is not the one noted when it was written"}
			}
			*head = r.Head
			if !visit(r) {
				return errStopReading
			}
		}
	}
	return nil
}

func fastBackOff() backoff.BackOff {
	return &backoff.ExponentialBackOff{InitialInterval: time.Millisecond, Multiplier: 2, MaxInterval: time.Second}
}

// Follow passes each event after head to visit as it is stored, until visit
// returns false or ctx ends. It outlasts an outage of NATS. The head is as in [Client.ReplayAfter].
func (c *Client) Follow(ctx context.Context, cluster string, head Head, visit func(Record) bool) error {
	if err := c.locate(ctx, cluster, &head); err != nil {
		return err
	}
	sub, err := c.conn.SubscribeSync(events.StoredSubjects(cluster))
	if err != nil {
		return fmt.Errorf("following the log of %s: %w", cluster, err)
	}
	defer unsubscribe(sub)
	for {
		err := c.catchUp(ctx, cluster, &head, visit)
		if errors.As(err, new(*DamageError)) {
			return err
		}
		if !errors.Is(err, errStopReading) {
			err = followLive(ctx, sub, cluster, &head, visit)
		}
		switch {
		case errors.Is(err, errStopReading):
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case c.conn.IsClosed():
			return nats.ErrConnectionClosed
		}
	}
}

// locate finds a head's place in this store.
func (c *Client) locate(ctx context.Context, cluster string, head *Head) error {
	if head.Sequence == 0 || head.position > 0 {
		return nil
	}
	var found Head
	err := c.catchUp(ctx, cluster, &found, func(r Record) bool { return r.Sequence < head.Sequence })
	if err != nil && !errors.Is(err, errStopReading) {
		return err
	}
	if found.Hash != head.Hash {
		return &DamageError{cluster, head.Sequence, "the log has no such event with the hash given"}
	}
	*head = found
	return nil
}

// followLive takes events from the copies that NATS republishes, for as long as they arrive in order.
func followLive(ctx context.Context, sub *nats.Subscription, cluster string, head *Head, visit func(Record) bool) error {
	for {
		waiting, cancel := context.WithTimeout(ctx, followPollInterval)
		msg, err := sub.NextMsgWithContext(waiting)
		cancel()
		if err != nil {
			return err
		}
		position, _ := strconv.ParseUint(msg.Header.Get(jetstream.SequenceHeader), 10, 64)
		if position <= head.position {
			continue
		}
		r, err := head.next(cluster, storedMessage{Position: position, Data: msg.Data}.decode())
		if err != nil {
			return err
		}
		*head = r.Head
		if !visit(r) {
			return errStopReading
		}
	}
}
