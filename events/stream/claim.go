package stream

import (
	"context"
	"errors"
	"fmt"
	"path"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/pawl/pawl/events"
)

const (
	// A claim that gets no verdict is sent again after reclaimAfter, and the interval doubles each
	// time. It is given up after verdictWait.
	reclaimAfter = 10 * time.Second
	verdictWait  = 10 * time.Minute
	// holderWait is how long a live replica may take to say that it has a step.
	holderWait = 3 * time.Second
)

// RunOf returns the start event, and so the manifest, of the cluster's latest run. That is the
// request's own run or a later one. A later one does no harm, since a claim from a finished
// run is never granted.
func (c *Client) RunOf(ctx context.Context, request events.Event) (events.RunStarted, error) {
	e := events.Event{Cluster: request.Cluster, Data: events.RunStarted{}}
	msg, err := c.last(ctx, logStream, e.LogSubject())
	if err == nil && msg == nil {
		err = errors.New("there is none")
	}
	if err == nil {
		err = e.UnmarshalJSON(msg.Data)
	}
	if err == nil {
		e, err = c.Unseal(ctx, e)
	}
	if err != nil {
		return events.RunStarted{}, fmt.Errorf("reading the latest run of %s: %w", request.Cluster, err)
	}
	run, ok := e.Data.(events.RunStarted)
	if !ok {
		return run, fmt.Errorf("the latest run of %s began with a %s: use a newer pawl", request.Cluster, e.Data.Type())
	}
	return run, nil
}

// ErrHeld means that a live replica is working on the step.
var ErrHeld = errors.New("another replica has the step in hand")

// Hold keeps a step from every other replica of the service, until release is
// called or this one is cut off from NATS. A lost heartbeat is enough to deliver
// a request twice, and only some steps have a lock on a host to protect them.
//
// NATS cannot ask and subscribe in one move, so two replicas that call Hold at
// the same moment can both succeed. Only one of their claims starts the step. The
// other is told to attach, and must first release the step and hold it again.
func (c *Client) Hold(ctx context.Context, request events.Event, step string) (release func(), err error) {
	subject := "pawl.held." + request.Cluster + "." + path.Base(string(request.Service())) + "." + hash([]byte(step))
	ctx, cancel := context.WithTimeout(ctx, holderWait)
	defer cancel()
	switch _, err := c.conn.RequestWithContext(ctx, subject, nil); {
	case err == nil:
		return nil, ErrHeld
	case !errors.Is(err, nats.ErrNoResponders):
		// A frozen holder keeps its subscription until the server's pings give out.
		return nil, fmt.Errorf("asking who has the step: %w", err)
	}
	sub, err := c.conn.Subscribe(subject, func(msg *nats.Msg) { _ = msg.Respond(nil) }) // a timeout also keeps the asker from taking the step
	return func() { unsubscribe(sub) }, err
}

func verdictSubject(cluster, claim string) string {
	return "pawl.verdict." + cluster + "." + hash([]byte(claim))
}

// Claim asks the controller whether the requested step may start, and returns the verdict once
// it is in the log. Each call makes a new claim id and uses it for every retry, since a retry
// under another id would be told to attach to a step that nobody has begun.
func (c *Client) Claim(ctx context.Context, request events.Event, step events.StepRef) (events.Data, error) {
	ctx, cancel := context.WithTimeout(ctx, verdictWait)
	defer cancel()
	claim := request.Answer(request.Service(), events.StepClaimed{StepRef: step})
	claim.ID = newID()
	sub, err := c.conn.SubscribeSync(verdictSubject(claim.Cluster, claim.ID))
	if err != nil {
		return nil, err
	}
	defer unsubscribe(sub)
	for silence := reclaimAfter; ; silence *= 2 {
		if err := c.publish(ctx, events.ReportSubject(claim.Cluster, claim.Source), claim, newID()); err != nil {
			return nil, err
		}
		listening, cancel := context.WithTimeout(ctx, silence)
		verdict, err := awaitVerdict(listening, sub, claim.ID)
		cancel()
		if err == nil {
			return verdict, nil
		}
		if ctx.Err() != nil || !errors.Is(err, context.DeadlineExceeded) {
			return nil, fmt.Errorf("awaiting the verdict on %s: %w", step.Step, err)
		}
	}
}

func awaitVerdict(ctx context.Context, sub *nats.Subscription, claim string) (events.Data, error) {
	for {
		msg, err := sub.NextMsgWithContext(ctx)
		if err != nil {
			return nil, err
		}
		var verdict events.Event
		if verdict.UnmarshalJSON(msg.Data) == nil && verdict.Cause == claim {
			return verdict.Data, nil
		}
	}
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
