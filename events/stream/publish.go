package stream

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/pawl/pawl/events"
)

// ackTimeout is how long a publish waits before it is sent again.
const ackTimeout = 5 * time.Second

// Desire asks for a run, and returns the id that its first event gives as cause.
func (c *Client) Desire(ctx context.Context, cluster string, want events.Desired) (string, error) {
	return c.Submit(ctx, cluster, want)
}

// Submit publishes an operator's request, such as [events.Paused], and returns the id that the
// log gives as cause.
func (c *Client) Submit(ctx context.Context, cluster string, request events.Data) (string, error) {
	id := newID()
	return id, c.SubmitAs(ctx, cluster, id, request)
}

// SubmitAs is [Client.Submit] with an id that the caller chooses. The request is logged once,
// however often it is published.
func (c *Client) SubmitAs(ctx context.Context, cluster, id string, request events.Data) (err error) {
	if want, ok := request.(events.Desired); ok {
		if request, err = c.uploadLargeManifest(ctx, cluster, want); err != nil {
			return err
		}
	}
	e := events.Event{ID: id, Source: events.CLI, Cluster: cluster, Data: request}
	subject := events.DesiredSubject(cluster)
	if c.As != "" {
		subject += "." + c.As
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return c.publish(ctx, subject, e, e.ID)
}

// Report hands a service's event to the controller. While NATS is down or full,
// it keeps trying until ctx ends.
func (c *Client) Report(ctx context.Context, e events.Event) error {
	if !e.Data.Type().ReportedBy(e.Source) {
		return fmt.Errorf("%s may not report %s", e.Source, e.Data.Type())
	}
	if e.ID == "" {
		e.ID = newID()
	}
	return c.publish(ctx, events.ReportSubject(e.Cluster, e.Source), e, e.ID)
}

// publish may send an event twice. The inbox drops a duplicate with the same key.
func (c *Client) publish(ctx context.Context, subject string, e events.Event, key string) error {
	e.Time = time.Now()
	msg, err := message(subject, e)
	if err != nil {
		return err
	}
	if err := c.publishes.Acquire(ctx, 1); err != nil {
		return fmt.Errorf("publishing %s: %w", e.Data.Type(), err)
	}
	defer c.publishes.Release(1)
	var cause error
	_, err = backoff.Retry(ctx, func() (*jetstream.PubAck, error) {
		writing, cancel := context.WithTimeout(ctx, ackTimeout)
		defer cancel()
		ack, err := c.js.PublishMsg(writing, msg, jetstream.WithMsgID(key))
		if ctx.Err() != nil && err != nil && cause != nil {
			return nil, err // the previous attempt's error is more informative
		}
		cause = recordWrite(ctx, inboxStream, err)
		if errors.Is(cause, nats.ErrMaxPayload) || c.conn.IsClosed() {
			return ack, backoff.Permanent(cause)
		}
		return ack, cause
	}, backoff.WithBackOff(fastBackOff()), backoff.WithMaxElapsedTime(0))
	if err != nil {
		return fmt.Errorf("publishing %s: %w", e.Data.Type(), cause)
	}
	return nil
}
