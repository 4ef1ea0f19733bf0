package fleet

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/pawl/pawl/events"
)

const (
	minPollInterval = 250 * time.Millisecond
	maxPollInterval = 10 * time.Second
	// maxWait limits each wait. A large image can take minutes to reach its host.
	maxWait = 15 * time.Minute
	// maxFailures is how many polls in a row may fail before a step gives up.
	maxFailures = 4
)

// await calls poll, at growing intervals, until it has nothing left to wait for.
func (w *work) await(ctx context.Context, poll func() (awaited string, err error)) error {
	began, failures := time.Now(), 0
	for delay := minPollInterval; ; delay = min(delay*3/2, maxPollInterval) {
		awaited, err := poll()
		err = w.Explain(err)
		switch {
		case err != nil:
			failures++
			if !isTransient(err) || failures == maxFailures {
				return err
			}
			w.say("trying again: " + err.Error())
		case awaited == "":
			return nil
		case time.Since(began) > maxWait:
			return Transient("after %v, still waiting for %s", maxWait, awaited)
		default:
			failures = 0
			w.say("waiting for " + awaited)
		}
		if err := sleep(ctx, delay); err != nil {
			return err
		}
	}
}

// watch is [work.await] on the shared listing. Each poll uses a listing that began
// after the previous poll, so any number of steps cost no more API calls than the
// one that polls most often.
func (w *work) watch(ctx context.Context, poll func([]Server) (awaited string, err error)) error {
	last := time.Now()
	return w.await(ctx, func() (string, error) {
		servers, err := w.listing.Since(ctx, last, func(ctx context.Context) ([]Server, error) {
			return w.list(ctx, true)
		})
		last = time.Now()
		if err != nil {
			return "", err
		}
		return poll(servers)
	})
}

// find asks by id for a server that a listing lacks: pages shift as servers come and go.
func (p *project) find(ctx context.Context, listing []Server, id string) (*Server, error) {
	if i := slices.IndexFunc(listing, func(s Server) bool { return s.ID == id }); i >= 0 {
		return &listing[i], nil
	}
	return p.Get(ctx, id)
}

func isTransient(err error) bool {
	fault, ok := errors.AsType[*events.Fault](err)
	return ok && fault.Kind == events.Transient
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
