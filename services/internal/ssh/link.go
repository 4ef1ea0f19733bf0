package ssh

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sync/semaphore"
)

const (
	// sshd's MaxSessions is 10, and it frees a session a little after we do.
	maxSessions = 8
	// maxRelays bounds the further connections to a host that does not forward.
	maxRelays = 5
)

var errIdle = errors.New("closed as idle")

// A link is one authenticated connection. It closes itself when the server
// falls silent or nobody has used it for a while.
type link struct {
	hop      *hop
	via      *link // nil for a direct connection
	client   *ssh.Client
	key      presentedKey
	timeouts timeouts

	ctx   context.Context // ends with the link, and with the link that carries it
	close context.CancelCauseFunc

	sessions, relays *semaphore.Weighted
	active           atomic.Int32 // sessions in use or opening
	// relaySlots records which of the relays' connections are in use.
	relaySlots [maxRelays]atomic.Bool

	mu       sync.Mutex
	users    int
	lastUsed time.Time
	// spare are the sessions whose shells wait for another script.
	spare []*session
	// leaving has a channel for each session that was closed, which ends when sshd has let go of it.
	leaving []<-chan struct{}
}

// hold keeps the link from closing as idle until release. It reports whether
// the link is alive.
func (l *link) hold() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ctx.Err() != nil {
		return false
	}
	l.users++
	return true
}

func (l *link) release() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.users--
	l.lastUsed = time.Now()
}

func (l *link) closeIfIdle() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.users == 0 && time.Since(l.lastUsed) > l.timeouts.idle {
		l.close(errIdle)
	}
}

// watch returns when the link has ended. Any bytes from the server count as
// life, because on a slow line a keepalive's answer queues behind other data.
func (l *link) watch(conn *activityConn) {
	go func() {
		err := l.client.Wait()
		if l.via != nil {
			l.via.ping()
		}
		l.close(l.dropped(fmt.Errorf("the connection closed: %w", err)))
	}()
	go func() {
		for range ticks(l.ctx, l.timeouts.keepalive) {
			l.ping()
		}
	}()
	limit := l.timeouts.silence
	if l.via != nil {
		limit += limit / 2 // let a stalled bastion take the blame
	}
	var silent time.Duration // summed from ticks, so that our own pauses do not count
	for range ticks(l.ctx, l.timeouts.keepalive) {
		if conn.received.Swap(false) {
			silent = 0
		} else {
			silent += l.timeouts.keepalive
			if silent >= limit {
				l.close(l.dropped(fmt.Errorf("no answer for %v", limit)))
			}
		}
		l.closeOldShells()
		l.closeIfIdle()
	}
	_ = conn.Close()
}

// ping returns when the server has answered or the link has ended. Channels
// fail just before their link does, so it also settles which is to blame.
func (l *link) ping() {
	if _, _, err := l.client.SendRequest("keepalive@openssh.com", true, nil); err != nil {
		<-l.ctx.Done()
	}
}

// ticks yields the time at each interval until ctx ends.
func ticks(ctx context.Context, interval time.Duration) iter.Seq[time.Time] {
	return func(yield func(time.Time) bool) {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case now := <-ticker.C:
				if !yield(now) {
					return
				}
			}
		}
	}
}

// activityConn notes that bytes have arrived.
type activityConn struct {
	net.Conn
	received atomic.Bool
}

func (c *activityConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.received.Store(true)
	return n, err
}

func (l *link) dropped(err error) *Error {
	return l.hop.fail(Lost, "Check that the host is up and that the network to it is stable.", "%w", err)
}

// broken reports that an operation failed with err under a failing link. It
// prefers the link's own cause of death, which names the hop at fault.
func (l *link) broken(kind Kind, err error) *Error {
	cause := l.dropped(err)
	errors.As(context.Cause(l.ctx), &cause)
	return &Error{Kind: kind, Hop: cause.Hop, Fix: cause.Fix, Err: cause.Err}
}
