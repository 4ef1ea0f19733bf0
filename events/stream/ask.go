package stream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/nats-io/nats.go"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// A Question is a request-reply exchange with a service. Neither side is logged.
type Question[In, Out any] struct{ name string }

var (
	// Plan asks a controller what a run would do.
	Plan = Question[events.Desired, events.Plan]{"plan"}
	// Kubeconfig asks a controller for the administrator's kubeconfig.
	Kubeconfig = Question[events.Desired, string]{"kubeconfig"}
	// Look asks a probe for a round, outside any run.
	Look = Question[events.Event, []events.Event]{"look"}
	// Credentials asks a probe to read that kubeconfig from a control plane.
	Credentials = Question[events.ProbeRequested, string]{"credentials"}
	// Renew asks an executor to keep a run's lock alive.
	Renew = Question[events.Renewal, struct{}]{"renew"}
)

const (
	// sizeHeader gives the size of a whole reply, which may come in parts.
	sizeHeader = "Pawl-Size"
	// startupWait is how long a question waits for its service to appear.
	startupWait = 5 * time.Second
)

type reply[Out any] struct {
	Answer   Out              `json:"answer"`
	Error    string           `json:"error,omitempty"`
	Problems desired.Problems `json:"problems,omitempty"`
	Damage   *DamageError     `json:"damage,omitempty"`
}

func (q Question[In, Out]) subject(cluster string) string {
	return "pawl.ask." + cluster + "." + q.name
}

// Ask puts the question about a cluster and awaits the answer until ctx ends.
func (q Question[In, Out]) Ask(ctx context.Context, c *Client, cluster string, in In) (Out, error) {
	var r reply[Out]
	if want, ok := any(&in).(*events.Desired); ok {
		var err error
		if *want, err = c.shrink(ctx, cluster, *want); err != nil {
			return r.Answer, err
		}
	}
	request, err := json.Marshal(in)
	if err != nil {
		return r.Answer, err
	}
	retry := &backoff.ExponentialBackOff{InitialInterval: time.Millisecond, Multiplier: 2, MaxInterval: time.Second}
	body, err := backoff.Retry(ctx, func() ([]byte, error) {
		body, err := c.exchange(ctx, q.subject(cluster), request)
		if err != nil && !errors.Is(err, nats.ErrNoResponders) {
			err = backoff.Permanent(err)
		}
		return body, err
	}, backoff.WithBackOff(retry), backoff.WithMaxElapsedTime(startupWait))
	if err == nil {
		err = json.Unmarshal(body, &r)
	}
	switch {
	case err != nil:
		return r.Answer, fmt.Errorf("asking for %s: %w", q.name, err)
	case len(r.Problems) > 0:
		return r.Answer, r.Problems
	case r.Damage != nil:
		return r.Answer, r.Damage
	case r.Error != "":
		return r.Answer, errors.New(r.Error)
	}
	return r.Answer, nil
}

func (c *Client) exchange(ctx context.Context, subject string, request []byte) ([]byte, error) {
	sub, err := c.conn.SubscribeSync(c.conn.NewInbox())
	if err != nil {
		return nil, err
	}
	defer unsubscribe(sub)
	if err := c.conn.PublishRequest(subject, sub.Subject, request); err != nil {
		return nil, err
	}
	var body []byte
	for {
		part, err := sub.NextMsgWithContext(ctx)
		if err != nil {
			return nil, err
		}
		body = append(body, part.Data...)
		if size, _ := strconv.Atoi(part.Header.Get(sizeHeader)); len(body) >= size {
			return body, nil
		}
	}
}

// Serve answers the question for every cluster, concurrently, until ctx ends.
// Replicas share the work.
func (q Question[In, Out]) Serve(ctx context.Context, c *Client, answer func(ctx context.Context, cluster string, in In) (Out, error)) error {
	sub, err := c.conn.QueueSubscribeSync(q.subject(events.Any), q.name)
	if err != nil {
		return err
	}
	var handlers sync.WaitGroup
	defer handlers.Wait()
	defer unsubscribe(sub)
	for {
		msg, err := sub.NextMsgWithContext(ctx)
		if err != nil {
			return err
		}
		handlers.Go(func() {
			var in In
			var r reply[Out]
			err := json.Unmarshal(msg.Data, &in)
			if err == nil {
				r.Answer, err = answer(ctx, clusterOf(msg.Subject), in)
			}
			if err != nil && !errors.As(err, &r.Problems) && !errors.As(err, &r.Damage) {
				r.Error = err.Error()
			}
			// If the reply cannot be sent, the asker's deadline tells it so.
			_ = r.send(msg)
		})
	}
}

func (r reply[Out]) send(to *nats.Msg) error {
	body, err := json.Marshal(r)
	if err != nil {
		return err
	}
	header := nats.Header{sizeHeader: {strconv.Itoa(len(body))}}
	for part := range slices.Chunk(body, maxPart) {
		if err := to.RespondMsg(&nats.Msg{Header: header, Data: part}); err != nil {
			return err
		}
	}
	return nil
}
