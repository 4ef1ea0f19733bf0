package stream

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// failureTTL is how long a failed write is reported. It is longer than any service takes to retry.
const failureTTL = 30 * time.Second

// JetStream's codes for a server that has reached max_file_store, and for an
// account that has reached its own limit.
const (
	serverFull  jetstream.ErrorCode = 10023
	accountFull jetstream.ErrorCode = 10002
)

// Writes records whether NATS stores what it is sent. No read can tell, since a
// server with a full disk still answers those.
type Writes struct {
	// failures has a failure for each stream whose latest write had one.
	failures sync.Map
}

type failure struct {
	err  error
	time time.Time
}

type writesKey struct{}

// Watch returns a context under which every client's writes are recorded in w.
func (w *Writes) Watch(ctx context.Context) context.Context {
	return context.WithValue(ctx, writesKey{}, w)
}

// Err names the streams whose latest write has recently failed.
func (w *Writes) Err() (err error) {
	for stream, value := range w.failures.Range {
		if f := value.(failure); time.Since(f.time) < failureTTL {
			err = errors.Join(err, fmt.Errorf("NATS does not store writes to %s: %w", stream, f.err))
		}
	}
	return err
}

// recordWrite records how a write to a stream ended, and returns its error with the
// likely cause. ctx is the caller's, without the write's own timeout.
func recordWrite(ctx context.Context, stream string, err error) error {
	refusal, refused := errors.AsType[*jetstream.APIError](err)
	switch {
	case ctx.Err() != nil:
		return err
	case refused && (refusal.ErrorCode == serverFull || refusal.ErrorCode == accountFull):
		err = fmt.Errorf("the store of NATS is full: %w", err)
	case refused, errors.Is(err, nats.ErrMaxPayload):
		return err // this write is at fault, and the store is not
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, nats.ErrTimeout):
		err = fmt.Errorf("%w: NATS does not answer a write when its disk is full, or while it has no leader", err)
	}
	if w, ok := ctx.Value(writesKey{}).(*Writes); ok && err != nil {
		w.failures.Store(stream, failure{err, time.Now()})
	} else if ok {
		w.failures.Delete(stream)
	}
	return err
}
