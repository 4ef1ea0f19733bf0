package stream

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// Two kinds of refusal are announced and not stored, so that a flood leaves nothing
// behind: that of a message over the quota, and that of one to a name which has no log.

func declineSubject(cluster string) string {
	return strings.Replace(events.StoredSubjects(cluster), ">", events.DesiredRefused{}.Type().Name(), 1)
}

// Decline announces such a refusal. It has no sequence.
func (c *Client) Decline(request events.Event, refusal events.DesiredRefused) error {
	e := events.Event{ID: newID(), Source: events.Controller, Cluster: request.Cluster, Time: time.Now(), Cause: request.ID, Data: refusal}
	msg, err := message(declineSubject(e.Cluster), e)
	if err != nil {
		return err
	}
	return c.conn.PublishMsg(msg)
}

// UnlessDeclined calls do, which is to publish the request with an id and await its answer in the log.
// If the request is declined instead, do's context ends, and the error says why.
func (c *Client) UnlessDeclined(ctx context.Context, cluster, id string, do func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	sub, err := c.conn.Subscribe(declineSubject(cluster), func(msg *nats.Msg) {
		e := storedMessage{Data: msg.Data}.decode().event
		if refusal, ok := e.Data.(events.DesiredRefused); ok && e.Sequence == 0 && e.Cause == id {
			cancel(declined{refusal})
		}
	})
	if err != nil {
		return err
	}
	defer unsubscribe(sub)
	err = do(ctx)
	switch refusal, ok := errors.AsType[declined](context.Cause(ctx)); {
	case !ok:
		return err
	case refusal.Code == events.OverQuota:
		return fmt.Errorf("the request was dropped: %s", refusal.Error())
	default:
		return desired.Problems(refusal.Problems)
	}
}

type declined struct{ events.DesiredRefused }

func (d declined) Error() string { return desired.Problems(d.Problems).Error() }
