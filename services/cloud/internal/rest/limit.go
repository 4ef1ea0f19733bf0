package rest

import (
	"context"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/pawl/pawl/events"
)

const (
	// reserve is the share of the rate limit that is left for the cloud's controller manager,
	// which uses the same limit.
	reserve = 0.1
	// maxGap limits a delay that pawl calculates, and maxRetryAfter a delay that the cloud asks for.
	maxGap        = time.Minute
	maxRetryAfter = 10 * time.Minute
)

var errLimited = &events.Fault{Kind: events.Transient, Message: "the cloud's rate limit is used up", Fix: "wait, or find what else is calling its API"}

type progressKey struct{}

// WaitOnRateLimit returns a context whose calls wait until a rate limit allows them, and
// report that to say. Other calls fail when the cloud refuses them.
func WaitOnRateLimit(ctx context.Context, say func(string)) context.Context {
	return context.WithValue(ctx, progressKey{}, say)
}

func progressFunc(ctx context.Context) func(string) {
	say, _ := ctx.Value(progressKey{}).(func(string))
	return say
}

// A rateLimiter spaces an account's calls as the cloud's replies ask.
type rateLimiter struct {
	mu sync.Mutex
	// next is the earliest time for the next call, and gap the least time between two calls.
	next time.Time
	gap  time.Duration
}

// wait blocks until a call may be made. Waiters reserve no slots, so all of them proceed once
// the gap drops to zero.
func (l *rateLimiter) wait(ctx context.Context) error {
	for {
		pause := l.take()
		if pause <= 0 {
			return nil
		}
		if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) < pause {
			return errLimited
		}
		timer := time.NewTimer(pause)
		if say := progressFunc(ctx); say != nil {
			say("waiting for the cloud's rate limit")
		}
		select {
		case <-timer.C:
		case <-ctx.Done():
			return errLimited
		}
	}
}

func (l *rateLimiter) take() (pause time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	pause = time.Until(l.next)
	if pause <= 0 {
		l.next = time.Now().Add(l.gap)
	}
	return pause
}

func (l *rateLimiter) update(resp *http.Response) {
	l.mu.Lock()
	defer l.mu.Unlock()
	gap := refillInterval(resp.Header)
	if resp.StatusCode != http.StatusTooManyRequests {
		l.gap = gap
		return
	}
	retryAfter := RetryAfter(resp.Header)
	switch {
	case gap > 0:
		l.gap = gap
	case retryAfter > 0:
		l.gap = time.Second
	default:
		l.gap = min(max(2*l.gap, time.Second), maxGap)
	}
	if until := time.Now().Add(max(retryAfter, l.gap)); until.After(l.next) {
		l.next = until
	}
}

// refillInterval returns how long the rate limit takes to allow one more call, or 0
// while plenty remain. RateLimit-Reset is when the limit is fully restored, not when
// the next call is allowed.
func refillInterval(h http.Header) time.Duration {
	size, left, full := intHeader(h, "RateLimit-Limit"), intHeader(h, "RateLimit-Remaining"), intHeader(h, "RateLimit-Reset")
	headersMissing := size <= 0 || left < 0 || full < 0
	if headersMissing || float64(left) >= reserve*float64(size) {
		return 0
	}
	return min(max(time.Until(time.Unix(full, 0))/time.Duration(size-left), 0), maxGap)
}

// RetryAfter is how long a reply asks its caller to wait, if more than zero.
func RetryAfter(h http.Header) time.Duration {
	if at, err := http.ParseTime(h.Get("Retry-After")); err == nil {
		return min(time.Until(at), maxRetryAfter)
	}
	return time.Duration(min(intHeader(h, "Retry-After"), int64(maxRetryAfter/time.Second))) * time.Second
}

// intHeader returns -1 if the header is missing or is not a number.
func intHeader(h http.Header, name string) int64 {
	n, err := strconv.ParseInt(h.Get(name), 10, 64)
	if err != nil {
		return -1
	}
	return n
}
