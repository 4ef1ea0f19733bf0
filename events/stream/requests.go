package stream

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/pawl/pawl/events"
)

const (
	// ackWait is how long a dead service keeps a request from the others.
	ackWait = 15 * time.Second
	// retryDelay spaces the deliveries of a request that could not be handled.
	retryDelay = time.Second
	// maxRequests limits the unacknowledged requests of one kind of service, over all clusters.
	// The machines keep each cluster far below it.
	maxRequests = 100_000
)

// Requests passes each request for a kind of service to handle, concurrently,
// until ctx ends. Replicas share the work. A request is delivered again, here
// or elsewhere, unless handle returns nil. cluster is one's name, or [events.Any].
func (c *Client) Requests(ctx context.Context, log *slog.Logger, cluster string, service events.Source, handle func(context.Context, events.Event) error) error {
	name := path.Base(string(service))
	if cluster != events.Any {
		name += "-" + cluster
	}
	consumer, err := c.js.CreateOrUpdateConsumer(ctx, logStream, jetstream.ConsumerConfig{
		Durable:       name,
		FilterSubject: events.RequestSubject(cluster, service),
		AckPolicy:     jetstream.AckExplicitPolicy,
		AckWait:       ackWait,
		MaxAckPending: maxRequests,
	})
	if err != nil {
		return fmt.Errorf("opening the requests of %s: %w", service, err)
	}
	var handlers sync.WaitGroup
	defer handlers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	return c.consume(ctx, consumer, func(msg jetstream.Msg) error {
		var e events.Event
		err := e.UnmarshalJSON(msg.Data())
		if err == nil && e.Cluster != clusterOf(msg.Subject()) {
			err = errors.New("it is about another cluster")
		}
		if err != nil {
			log.Warn("dropping a request", "subject", msg.Subject(), "error", err)
		}
		if err != nil || msg.Headers().Get(importedHeader) != "" {
			return msg.Ack()
		}
		handlers.Go(func() {
			if err := handleWithKeepAlive(msg, func() error { return handle(ctx, e) }); err != nil && ctx.Err() == nil && !errors.Is(err, ErrHeld) {
				log.Warn("a request will be delivered again", "cluster", e.Cluster, "event", e.Sequence, "error", err)
			}
		})
		return nil
	})
}

// handleWithKeepAlive keeps msg from other replicas while work runs. It then acknowledges msg,
// or asks for redelivery if work failed.
func handleWithKeepAlive(msg jetstream.Msg, work func() error) error {
	done := make(chan error, 1)
	go func() { done <- recoverPanic(work) }()
	ticker := time.NewTicker(ackWait / 3)
	defer ticker.Stop()
	for {
		// A lost acknowledgement only means one more delivery, which is harmless.
		select {
		case <-ticker.C:
			_ = msg.InProgress()
		case err := <-done:
			if err != nil {
				_ = msg.NakWithDelay(retryDelay)
				return err
			}
			return msg.Ack()
		}
	}
}
