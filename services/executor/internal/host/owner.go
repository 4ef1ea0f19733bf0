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
	// ownerTimeout bounds one look at a host's owner.
	ownerTimeout = 20 * time.Second
	maxParallel  = 100
)

// A claim is one host, with its owner's line and its pause as last read.
type claim struct {
	events.Target
	line  string
	pause events.PauseMark
	err   error
}

func claimsOn(hosts []events.Target) []*claim {
	claims := make([]*claim, len(hosts))
	for i, t := range hosts {
		claims[i] = &claim{Target: t}
	}
	return claims
}

func (c *claim) holder() step.Owner { return step.ParseOwner(c.line) }

// failure joins the errors of claims, each under its host's name.
func failure(claims []*claim) (err error) {
	for _, c := range claims {
		if c.err != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", c.Name(), c.err))
		}
	}
	return err
}

// A locker runs owner.sh in an owner's name.
type locker struct {
	pool  *ssh.Pool
	owner step.Owner
	// pause is left on each host that has an earlier one.
	pause events.PauseMark
}

func (l locker) ours(c *claim) bool { return c.err == nil && c.holder().Is(l.owner) }

// theirs tells that a run of another store has the host.
func (l locker) theirs(c *claim) bool {
	return c.err == nil && c.line != "" && c.holder().Store != l.owner.Store
}

func (l locker) each(ctx context.Context, claims []*claim, action string) {
	var g errgroup.Group
	g.SetLimit(maxParallel)
	for _, c := range claims {
		g.Go(func() error {
			c.err = l.do(ctx, c, action)
			return nil
		})
	}
	_ = g.Wait() // each claim has its own error
}

func (l locker) do(ctx context.Context, c *claim, action string) error {
	ctx, cancel := context.WithTimeout(ctx, ownerTimeout)
	defer cancel()
	h, err := remote.Connect(ctx, l.pool, c.Target)
	var out []byte
	if err == nil {
		out, err = h.Run(ctx, ssh.Script{Name: "owner", Body: ownerScript, Vars: map[string]string{
			"action": action, "token": l.owner.Token(), "who": remote.Line(l.owner.Who), "expected": c.line, "pause": remote.EncodePause(l.pause),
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
	c.line, c.pause = line, remote.DecodePause(pause)
	return nil
}

// Renew shows other stores that the owner is alive, and exchanges pauses with the hosts.
func Renew(ctx context.Context, pool *ssh.Pool, store string, r events.Renewal) (answer events.Renewed) {
	l, claims := locker{pool, step.Owner{Store: store, Run: r.Owner}, r.Pause}, claimsOn(r.Hosts)
	l.each(ctx, claims, "renew")
	for _, c := range claims {
		if c.err != nil {
			answer.Fault = remote.Fault(c.err)
		}
		if c.pause.Overrules(answer.Pause) {
			answer.Pause = c.pause
		}
		if l.theirs(c) {
			answer.Rival = remote.Line(c.line)
		}
	}
	return answer
}
