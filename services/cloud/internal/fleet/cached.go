package fleet

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// cacheTTL is how long the result of a lookup by name is reused. It expires because the
// resource may be recreated.
const cacheTTL = time.Minute

// Cached is a result from a cloud that concurrent callers share, so that only one of them
// fetches it. The zero value is ready for use.
type Cached[T any] struct {
	// minInterval is the least time between two fetches.
	minInterval time.Duration

	forgotten    atomic.Pointer[time.Time]
	init         sync.Once
	lock         chan struct{}
	began, ended time.Time
	value        T
	err          error
}

// Recent is [Cached.Since] for what seldom changes.
func (s *Cached[T]) Recent(ctx context.Context, fetch func(context.Context) (T, error)) (T, error) {
	return s.Since(ctx, time.Now().Add(-cacheTTL), fetch)
}

// Forget has the next caller fetch it again.
func (s *Cached[T]) Forget() { s.forgotten.Store(new(time.Now())) }

// Since returns the result of a fetch that began after a moment. An error is
// shared only with those who were waiting for it.
func (s *Cached[T]) Since(ctx context.Context, moment time.Time, fetch func(context.Context) (T, error)) (none T, _ error) {
	arrived := time.Now()
	s.init.Do(func() { s.lock = make(chan struct{}, 1) })
	select {
	case s.lock <- struct{}{}:
		defer func() { <-s.lock }()
	case <-ctx.Done():
		return none, ctx.Err()
	}
	if s.began.After(moment) && s.began.After(*cmp.Or(s.forgotten.Load(), &moment)) && (s.err == nil || !s.ended.Before(arrived)) {
		return s.value, s.err
	}
	if err := sleep(ctx, time.Until(s.began.Add(s.minInterval))); err != nil {
		return none, err
	}
	began := time.Now()
	value, err := fetch(ctx)
	if ctx.Err() == nil { // one caller's deadline is not the others'
		s.began, s.ended, s.value, s.err = began, time.Now(), value, err
	}
	return value, err
}
