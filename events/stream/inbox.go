package stream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/pawl/pawl/events"
)

const inboxConsumer = "controller"

// Desire asks for a run, and returns the id that its first event gives as cause.
func (c *Client) Desire(ctx context.Context, cluster string, want events.Desired) (string, error) {
	want, err := c.shrink(ctx, cluster, want)
	if err != nil {
		return "", err
	}
	return c.Wish(ctx, cluster, want)
}

// Wish publishes an operator's event, such as [events.Paused], and returns the
// id that the log gives as cause.
func (c *Client) Wish(ctx context.Context, cluster string, wish events.Data) (string, error) {
	e := events.Event{ID: newID(), Source: events.CLI, Cluster: cluster, Data: wish}
	return e.ID, c.publish(ctx, events.DesiredSubject(cluster), e)
}

// Report hands a service's event to the controller.
func (c *Client) Report(ctx context.Context, e events.Event) error {
	if !e.Data.Type().ReportedBy(e.Source) {
		return fmt.Errorf("%s may not report %s", e.Source, e.Data.Type())
	}
	if e.ID == "" {
		e.ID = newID()
	}
	return c.publish(ctx, events.ReportSubject(e.Cluster, e.Source), e)
}

func (c *Client) publish(ctx context.Context, subject string, e events.Event) error {
	e.Time = time.Now()
	msg, err := message(subject, e)
	if err == nil {
		_, err = c.js.PublishMsg(ctx, msg, jetstream.WithMsgID(e.ID))
	}
	if err != nil {
		return fmt.Errorf("publishing %s: %w", e.Data.Type(), err)
	}
	return nil
}

// Input is an event from the inbox. It stays there until it is acknowledged.
type Input struct {
	events.Event
	msg jetstream.Msg
}

// Ack removes the input from the inbox.
func (in Input) Ack() error { return in.msg.Ack() }

// Inbox passes each input to take, in order, until ctx ends. Only the holder of
// the lease may call it. What is not an event for its subject is dropped.
func (c *Client) Inbox(ctx context.Context, log *slog.Logger, take func(Input)) error {
	// A new consumer gets what the last controller left unacknowledged at once
	// and in order, where the old one would wait and then deliver it late.
	err := c.js.DeleteConsumer(ctx, inboxStream, inboxConsumer)
	if err != nil && !errors.Is(err, jetstream.ErrConsumerNotFound) {
		return fmt.Errorf("opening the inbox: %w", err)
	}
	consumer, err := c.js.CreateConsumer(ctx, inboxStream, jetstream.ConsumerConfig{
		Durable:       inboxConsumer,
		AckPolicy:     jetstream.AckExplicitPolicy,
		AckWait:       time.Hour,
		MaxAckPending: -1,
		MemoryStorage: true,
	})
	if err != nil {
		return fmt.Errorf("opening the inbox: %w", err)
	}
	return drain(ctx, consumer, func(msg jetstream.Msg) (bool, error) {
		e, err := decodeInput(msg.Subject(), msg.Data())
		if err != nil {
			log.Warn("dropping a message from the inbox", "subject", msg.Subject(), "error", err)
			return true, msg.Term()
		}
		take(Input{e, msg})
		return true, nil
	})
}

// decodeInput trusts the subject, which NATS permissions guard, over the body.
func decodeInput(subject string, body []byte) (events.Event, error) {
	var e events.Event
	if err := json.Unmarshal(body, &e); err != nil {
		return e, err
	}
	if e.Cluster != clusterOf(subject) {
		return e, fmt.Errorf("it is about cluster %q", e.Cluster)
	}
	if e.Data.Type().IsWish() && subject == events.DesiredSubject(e.Cluster) {
		return e, nil
	}
	if e.Data.Type().ReportedBy(e.Source) && subject == events.ReportSubject(e.Cluster, e.Source) {
		return e, nil
	}
	return e, fmt.Errorf("%s from %s does not belong here", e.Data.Type(), e.Source)
}
