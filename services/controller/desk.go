package controller

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/time/rate"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/events/stream"
	"github.com/pawl/pawl/machines/rollouts"
)

// maxRetryPause is the longest delay before work resumes after an outage.
const maxRetryPause = 5 * time.Second

// The quota of one cluster's publishers, or of the fleet's.
const (
	quotaRate, quotaBurst = 1, 200
	// maxWaitingBytes is for the requests that await their turn. Each counts as at least minCharge.
	maxWaitingBytes, minCharge = 64 << 20, 64 << 10
)

// A desk is where the inputs for one log wait: a cluster's, or the fleet's.
type desk struct {
	*term
	queue
	cluster string
	log     *slog.Logger
	// Pauses and interrupts have a quota of their own, so that no flood of manifests keeps them out.
	requestQuota, stopQuota *rate.Limiter
}

func newDesk(t *term, cluster string) *desk {
	return &desk{
		term: t, cluster: cluster, log: t.Log.With("cluster", cluster), queue: queue{arrived: make(chan struct{}, 1)},
		requestQuota: rate.NewLimiter(quotaRate, quotaBurst), stopQuota: rate.NewLimiter(quotaRate, quotaBurst),
	}
}

// receive queues an input that is within the quota. That goes by when it was published, so a backlog after an outage is no flood.
func (d *desk) receive(in stream.Input) {
	steers, quota := is[events.Paused](in) || is[events.Interrupted](in) || is[events.RolloutSteered](in), d.requestQuota
	if steers {
		quota = d.stopQuota
	}
	switch {
	case in.Source != events.CLI || !d.serves():
		d.add(in)
	case !quota.AllowN(in.Stored, 1):
		d.turnAway(in, fmt.Sprintf("its subject takes %d messages at once, and then %d a second", quotaBurst, quotaRate))
	case d.waitingBytes()+charge(in) > maxWaitingBytes && (!steers || in.Size > minCharge):
		d.turnAway(in, fmt.Sprintf("%d MiB of messages may wait on its subject", maxWaitingBytes>>20))
	default:
		d.add(in)
	}
}

// turnAway drops an input, and logs nothing.
func (c *controller) turnAway(in stream.Input, why string) {
	c.metrics.overQuota.Inc()
	if in.Source == events.CLI {
		c.decline(in.Event, events.DesiredRefused{Problems: desired.Problems{{Message: why}}, Actor: events.ActorOf(in.Data), Code: events.OverQuota})
	}
	_ = in.Ack() // if it comes again, it is judged again
}

func (c *controller) decline(request events.Event, refusal events.DesiredRefused) {
	if err := c.stream.Decline(request, refusal); err != nil {
		c.Log.Warn("a refusal was not announced", "error", err)
	}
}

// errRetired ends the work at a desk.
var errRetired = errors.New("there is no such cluster")

// keep calls drive until ctx ends. After any error that replays the log, which also shows
// whether an append with an unknown outcome was stored.
func (d *desk) keep(ctx context.Context, drive func(context.Context) error) {
	retry := backoff.NewExponentialBackOff()
	retry.MaxInterval = maxRetryPause
	for ctx.Err() == nil {
		began := time.Now()
		err := drive(ctx)
		if time.Since(began) > time.Minute {
			retry.Reset()
		}
		pause := retry.NextBackOff()
		switch {
		case ctx.Err() != nil, errors.Is(err, errRetired):
			return
		case errors.As(err, new(*stream.DamageError)):
			d.log.Error("changing nothing", "error", err)
			d.metrics.damaged(d.cluster)
			pause = time.Minute // only a person can repair the log
			d.postUnread(err)
		default:
			d.log.Warn("replaying the log", "error", err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}

func (d *desk) postUnread(damage error) {
	if board := d.fleet.board; d.cluster != events.Fleet {
		board.post(d.cluster, rollouts.Standing{Unread: true, Busy: damage.Error(), Order: board.order(d.cluster).ID, Trouble: damage.Error()})
	}
}

// recoverPanic turns a panic into an error, so that a bug which one cluster triggers stops no other.
func recoverPanic(err *error) {
	if p := recover(); p != nil {
		*err = fmt.Errorf("a bug in pawl: %v\n%s", p, debug.Stack())
	}
}
