package ssh

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/crypto/ssh"
)

// A session occupies one of its link's places until end or keep.
type session struct {
	*ssh.Session
	link *link
	// shell is nil until the session has been given a script.
	shell *shell
}

// session waits for a free place, and returns a spare session or else a new one.
func (l *link) session(ctx context.Context) (*session, error) {
	for retries := 2; ; {
		if err := l.sessions.Acquire(ctx, 1); err != nil {
			return nil, err
		}
		l.active.Add(1)
		if s := l.takeSpare(); s != nil {
			return s, nil
		}
		l.awaitLogouts(ctx)
		s, err := l.open(ctx)
		if err == nil {
			return s, nil
		}
		others := l.active.Add(-1)
		var refused *ssh.OpenChannelError
		if errors.As(err, &refused) && others > 0 {
			continue // MaxSessions is lower than usual: give this place up for good
		}
		l.sessions.Release(1)
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case refused != nil && retries > 0:
			retries-- // the sessions that were in the way have just ended
			continue
		case refused != nil:
			// sshd counts abandoned commands until they exit; a new link has none.
			l.close(l.hop.fail(Lost, "Raise MaxSessions in sshd_config.", "sshd refused a session: %w", err))
		default:
			l.close(l.dropped(fmt.Errorf("open a session: %w", err)))
		}
		return nil, l.broken(Unreachable, err)
	}
}

// open is NewSession with a context.
func (l *link) open(ctx context.Context) (*session, error) {
	ctx, cancel := context.WithTimeout(ctx, l.timeouts.start)
	defer cancel()
	type result struct {
		session *ssh.Session
		err     error
	}
	opened := make(chan result)
	go func() {
		s, err := l.client.NewSession()
		select {
		case opened <- result{s, err}:
		case <-ctx.Done():
			if err == nil {
				_ = s.Close()
			}
		}
	}()
	select {
	case r := <-opened:
		return &session{Session: r.session, link: l}, r.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// end closes the session, and gives up its place.
func (s *session) end() {
	s.link.mu.Lock()
	defer s.link.mu.Unlock()
	s.logOut()
	s.vacate()
}

// logoutWait is how long a shell is given to exit. One whose script hangs may never.
const logoutWait = 2 * time.Second

// logOut closes the session in the background, since a stalled link blocks writes. The link must be locked.
func (s *session) logOut() {
	ctx, gone := context.WithTimeout(context.Background(), logoutWait)
	s.link.leaving = append(s.link.leaving, ctx.Done())
	go func() {
		defer gone()
		if _ = s.Close(); s.shell != nil { // a relay has none
			<-s.shell.ended
		}
	}()
}

// awaitLogouts is for before a new session, since sshd counts each old one until its shell has exited.
func (l *link) awaitLogouts(ctx context.Context) {
	l.mu.Lock()
	leaving := slices.Clone(l.leaving)
	l.mu.Unlock()
	for _, gone := range leaving {
		select {
		case <-gone:
		case <-ctx.Done():
			return
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.leaving = slices.DeleteFunc(l.leaving, func(gone <-chan struct{}) bool { return slices.Contains(leaving, gone) })
}

// keep leaves the session open for another script.
func (s *session) keep() {
	s.link.mu.Lock()
	defer s.link.mu.Unlock()
	s.link.spare = append(s.link.spare, s)
	s.vacate()
}

func (s *session) vacate() {
	s.link.active.Add(-1)
	s.link.sessions.Release(1)
}

func (l *link) takeSpare() (s *session) {
	l.closeOldShells()
	l.mu.Lock()
	defer l.mu.Unlock()
	if last := len(l.spare) - 1; last >= 0 {
		s, l.spare = l.spare[last], l.spare[:last]
	}
	return s
}

func (l *link) closeOldShells() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.spare = slices.DeleteFunc(l.spare, func(s *session) bool {
		old := !s.shell.usable(l.timeouts.shell)
		if old {
			s.logOut()
		}
		return old
	})
}
