package host

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/remote"
	"github.com/pawl/pawl/services/internal/ssh"
)

//go:embed owner.sh
var ownerScript string

const (
	// ownerTimeout bounds one run of owner.sh on a host.
	ownerTimeout = 20 * time.Second
	maxParallel  = 100
)

// A hostLock is one host, with its owner line and its pause mark as they were last read.
type hostLock struct {
	events.Target
	line  string
	pause events.PauseMark
	err   error
}

func hostLocks(hosts []events.Target) []*hostLock {
	locks := make([]*hostLock, len(hosts))
	for i, t := range hosts {
		locks[i] = &hostLock{Target: t}
	}
	return locks
}

func (h *hostLock) holder() step.Owner { return step.ParseOwner(h.line) }

// joinErrors joins the errors of some locks, each prefixed with its host's name.
func joinErrors(locks []*hostLock) (err error) {
	for _, h := range locks {
		if h.err != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", h.Name(), h.err))
		}
	}
	return err
}

// A locker runs owner.sh in an owner's name.
type locker struct {
	pool  *ssh.Pool
	owner step.Owner
	// pause is written to each host whose own pause mark is older.
	pause events.PauseMark
	// mark is written to each control plane that is taken or released.
	mark events.RunMark
}

func (l locker) ours(h *hostLock) bool { return h.err == nil && h.holder().Is(l.owner) }

// theirs reports whether a run of another store holds the lock.
func (l locker) theirs(h *hostLock) bool {
	return h.err == nil && h.line != "" && h.holder().Store != l.owner.Store
}

func (l locker) each(ctx context.Context, locks []*hostLock, action string) {
	var g errgroup.Group
	g.SetLimit(maxParallel)
	for _, h := range locks {
		g.Go(func() error {
			h.err = l.do(ctx, h, action)
			return nil
		})
	}
	_ = g.Wait() // each lock has its own error
}

func (l locker) do(ctx context.Context, h *hostLock, action string) error {
	ctx, cancel := context.WithTimeout(ctx, ownerTimeout)
	defer cancel()
	conn, err := remote.Connect(ctx, l.pool, h.Target)
	var (
		out  []byte
		mark string
	)
	if h.Role == events.ControlPlane {
		mark = remote.EncodeRunMark(l.mark)
	}
	if err == nil {
		out, err = conn.Run(ctx, ssh.Script{Name: "owner", Body: ownerScript, Vars: map[string]string{
			"action": action, "token": l.owner.Token(), "who": remote.Line(l.owner.Who), "expected": h.line, "pause": remote.EncodePause(l.pause), "mark": mark,
		}})
	}
	switch {
	case errors.As(err, new(*ssh.ExitError)):
		return &events.Fault{Kind: events.Permanent, Message: "/var/lib/pawl cannot be written: " + err.Error(), Fix: "make room there, or make it writable"}
	case errors.Is(err, context.DeadlineExceeded):
		return &events.Fault{Kind: events.Uncertain, Message: fmt.Sprintf("the host did not answer within %v", ownerTimeout), Fix: "see whether it, or its disk, is hung"}
	case err != nil:
		return err
	}
	line, pause, _ := strings.Cut(string(out), "\n")
	h.line, h.pause = line, remote.DecodePause(pause)
	return nil
}

// Renew shows other stores that the owner is alive, and exchanges pauses with the hosts.
func Renew(ctx context.Context, pool *ssh.Pool, store string, r events.Renewal) (answer events.Renewed) {
	l, locks := locker{pool: pool, owner: step.Owner{Store: store, Run: r.Owner}, pause: r.Pause}, hostLocks(r.Hosts)
	l.each(ctx, locks, "renew")
	for _, h := range locks {
		if h.err != nil {
			answer.Fault = remote.Fault(h.err)
		}
		if h.pause.Overrules(answer.Pause) {
			answer.Pause = h.pause
		}
		if l.theirs(h) {
			answer.Rival = remote.Line(h.line)
		}
	}
	return answer
}
