// Package host has the steps that work on the machine itself: owning it, preparing
// it, restarting it, and running the operator's hooks on it.
package host

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/remote"
)

const (
	// watchFor is how long another store's lock may go unrenewed.
	watchFor   = 30 * time.Second
	watchEvery = time.Second
	// maxUnlockable keeps the report within an event. The next lock step tries the rest.
	maxUnlockable = 300
)

// Lock writes the run as owner on the hosts. The control planes decide between
// two runs, and the workers follow. A host that cannot be locked is reported, and
// fails the step only if no control plane can.
func Lock(ctx context.Context, w *step.Work) error {
	l := locker{pool: w.Pool, owner: w.Owner}
	claims := claimsOn(w.Hosts)
	planes := slices.DeleteFunc(slices.Clone(claims), func(c *claim) bool { return c.Role != events.ControlPlane })
	workers := slices.DeleteFunc(slices.Clone(claims), func(c *claim) bool { return c.Role == events.ControlPlane })

	// Workers are read first. If this run freezes and is taken over, what it
	// expects of them is then out of date, and it cannot take them back.
	l.each(ctx, workers, "read")
	l.each(ctx, planes, "read")
	if w.Held && !slices.ContainsFunc(planes, l.ours) {
		// One that was not read may still be this run's.
		return cmp.Or[error](failure(planes), step.Displaced(planes[0].Name(), planes[0].holder()))
	}
	if err := l.outwait(ctx, planes, w.Say); err != nil {
		return err
	}
	// In one order for all, so that of two runs that start together one wins whole.
	slices.SortFunc(planes, func(a, b *claim) int { return strings.Compare(a.Host.Address, b.Host.Address) })
	for _, c := range planes {
		if c.err == nil {
			c.err = l.do(ctx, c, "take")
		}
		if c.err == nil && !l.ours(c) {
			return step.Displaced(c.Name(), c.holder())
		}
	}
	if !slices.ContainsFunc(planes, l.ours) {
		return failure(planes)
	}
	l.each(ctx, slices.DeleteFunc(workers, func(c *claim) bool { return c.err != nil }), "take")

	w.Unlockable = map[string]events.Fault{}
	for _, c := range claims {
		if l.ours(c) {
			w.Locked = append(w.Locked, c.ID)
		} else if c.err != nil && len(w.Unlockable) < maxUnlockable {
			w.Unlockable[c.ID] = *remote.Fault(c.err)
		}
	}
	return nil
}

// outwait watches control planes that another store has locked. It returns
// once they are released or have lapsed, and fails if their owner shows life.
func (l locker) outwait(ctx context.Context, planes []*claim, say func(string)) error {
	i := slices.IndexFunc(planes, l.theirs)
	if i < 0 {
		return nil
	}
	holder := planes[i].holder()
	say(fmt.Sprintf("run %s, started by %s, has the lock; watching for %v whether it is alive", holder.Run, holder.Who, watchFor))

	ticker := time.NewTicker(watchEvery)
	defer ticker.Stop()
	w := watch{locker: l, first: map[*claim]string{}}
	for began := time.Now(); ; {
		switch over, err := w.see(planes, began, time.Now()); {
		case err != nil:
			return err
		case over && slices.ContainsFunc(planes, l.theirs):
			say(fmt.Sprintf("taking over from run %s, which has stopped renewing its lock", holder.Run))
			return nil
		case over:
			return nil
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return ctx.Err()
		}
		began = time.Now()
		l.each(ctx, planes, "read")
	}
}

// A watch compares each control plane's lock with the first that was read there.
// A read that failed says nothing of the lock.
type watch struct {
	locker
	first map[*claim]string
	// lapse is when the lock that was found last has gone unrenewed for long enough.
	lapse time.Time
}

// see takes a round of reads, and tells whether the wait is over.
func (w *watch) see(planes []*claim, began, ended time.Time) (over bool, err error) {
	var held bool
	for _, c := range planes {
		first, known := w.first[c]
		switch {
		case c.err != nil:
			held = held || first != "" && step.ParseOwner(first).Store != w.owner.Store
		case known && w.theirs(c) && c.line != first:
			return false, step.Displaced(c.Name(), c.holder())
		case !known && w.theirs(c):
			w.lapse = ended.Add(watchFor)
			fallthrough
		default:
			w.first[c], held = c.line, held || w.theirs(c)
		}
	}
	// Only a round that began after the lapse proves it, should this process freeze.
	return !held || began.After(w.lapse), nil
}
