package stream

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"path"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/pawl/pawl/events"
)

const (
	// ackWait is how long a dead service keeps a request from the others.
	ackWait = 15 * time.Second
	// retryDelay spaces the deliveries of a request that could not be handled.
	retryDelay = time.Second
	// maxRequests caps the requests in hand for one kind of service, over all
	// clusters. The machines keep each cluster far below it.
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
	consumer, err := c.log.CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{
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
	return drain(ctx, consumer, func(msg jetstream.Msg) (bool, error) {
		var e events.Event
		if err := json.Unmarshal(msg.Data(), &e); err != nil {
			log.Warn("dropping a request", "subject", msg.Subject(), "error", err)
			return true, msg.Term()
		}
		handlers.Go(func() {
			if err := hold(msg, func() error { return handle(ctx, e) }); err != nil && ctx.Err() == nil {
				log.Warn("a request will be delivered again", "cluster", e.Cluster, "event", e.Sequence, "error", err)
			}
		})
		return true, nil
	})
}

// hold keeps msg from other replicas while work runs, and then settles it.
func hold(msg jetstream.Msg, work func() error) error {
	done := make(chan error, 1)
	go func() { done <- work() }()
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

// LatestRun returns the start of the cluster's latest run, and so its manifest.
func (c *Client) LatestRun(ctx context.Context, cluster string) (events.RunStarted, error) {
	e := events.Event{Cluster: cluster, Data: events.RunStarted{}}
	msg, err := c.log.GetLastMsgForSubject(ctx, e.LogSubject())
	if err == nil {
		err = json.Unmarshal(msg.Data, &e)
	}
	if err != nil {
		return events.RunStarted{}, fmt.Errorf("reading the latest run of %s: %w", cluster, err)
	}
	run, ok := e.Data.(events.RunStarted)
	if !ok {
		return run, fmt.Errorf("the latest run of %s began with a %s: use a newer pawl", cluster, e.Data.Type())
	}
	return run, nil
}

func verdictSubject(cluster, claim string) string {
	return "pawl.verdict." + cluster + "." + hash([]byte(claim))
}

// Claim asks whether the requested step may start, under a fresh id, and
// returns the verdict once it is in the log.
func (c *Client) Claim(ctx context.Context, request events.Event, step events.StepRef) (events.Data, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	claim := request.Answer(events.Executor, events.StepClaimed{StepRef: step})
	claim.ID = newID()
	sub, err := c.conn.SubscribeSync(verdictSubject(claim.Cluster, claim.ID))
	if err != nil {
		return nil, err
	}
	defer unsubscribe(sub)
	if err := c.Report(ctx, claim); err != nil {
		return nil, err
	}
	msg, err := sub.NextMsgWithContext(ctx)
	if err != nil {
		return nil, fmt.Errorf("awaiting the verdict on %s: %w", step.Step, err)
	}
	var verdict events.Event
	err = json.Unmarshal(msg.Data, &verdict)
	return verdict.Data, err
}

// Announce tells claimants of the verdicts among events that are now stored.
func (c *Client) Announce(stored []events.Event) error {
	for _, e := range stored {
		switch e.Data.(type) {
		case events.StepStarted, events.StepAttached, events.StepRejected:
			msg, err := message(verdictSubject(e.Cluster, e.Cause), e)
			if err != nil {
				return err
			}
			if err := c.conn.PublishMsg(msg); err != nil {
				return err
			}
		}
	}
	return nil
}

// unsubscribe can fail only on a closed connection, which has no subscriptions.
func unsubscribe(sub *nats.Subscription) { _ = sub.Unsubscribe() }
