package stream

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	// timeoutHeader says how soon a question's answer is wanted. It is a duration,
	// since the two sides' clocks may differ.
	timeoutHeader = "Pawl-Within"
	// progressHeader is set on a heartbeat, as DONE/TOTAL.
	progressHeader = "Pawl-Progress"
)

// An Asker is whoever awaits the answer to a question. It travels in the
// context, and so also reaches the services that an answering service asks.
type Asker struct {
	// Name is the one in the subject of a [Question.Named]. Only the service that serves that is told it.
	Name string
	// Deadline, if set, is when to answer with what is known by then.
	Deadline time.Time
	// Progress, if set, is told every few seconds how many hosts have been looked at.
	Progress func(done, total int)
}

type askerKey struct{}

// WithAsker returns a context for questions that are put on behalf of a.
func WithAsker(ctx context.Context, a Asker) context.Context {
	return context.WithValue(ctx, askerKey{}, a)
}

// AskerOf returns the asker of a context. Its Progress is never nil.
func AskerOf(ctx context.Context) Asker {
	a, _ := ctx.Value(askerKey{}).(Asker)
	if a.Progress == nil {
		a.Progress = func(int, int) {}
	}
	return a
}

// header returns the headers for a question that is sent on behalf of a.
func (a Asker) header() nats.Header {
	header := nats.Header{heartbeatHeader: {"true"}}
	if !a.Deadline.IsZero() {
		header.Set(timeoutHeader, time.Until(a.Deadline).String())
	}
	return header
}

// reportProgress passes the progress in a heartbeat to a.Progress.
func (a Asker) reportProgress(heartbeat nats.Header) {
	var done, total int
	if _, err := fmt.Sscanf(heartbeat.Get(progressHeader), "%d/%d", &done, &total); err == nil {
		a.Progress(done, total)
	}
}

// startHeartbeat returns the asker of a question. If the asker wants heartbeats, it sends
// them, with the latest progress, until stop is called.
func startHeartbeat(question *nats.Msg) (a Asker, stop func()) {
	if within, err := time.ParseDuration(question.Header.Get(timeoutHeader)); err == nil {
		a.Deadline = time.Now().Add(within)
	}
	if question.Header.Get(heartbeatHeader) == "" {
		return a, func() {}
	}
	var latest atomic.Pointer[nats.Header]
	latest.Store(new(nats.Header))
	a.Progress = func(done, total int) {
		latest.Store(&nats.Header{progressHeader: {fmt.Sprintf("%d/%d", done, total)}})
	}
	stopped := make(chan struct{})
	go func() {
		for ticks := time.Tick(heartbeatInterval); ; {
			select {
			case <-stopped:
				return
			case <-ticks:
				_ = question.RespondMsg(&nats.Msg{Header: *latest.Load()}) // a lost heartbeat only makes the asker retry
			}
		}
	}()
	return a, func() { close(stopped) }
}
