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
	// lockTTL is how long another store's lock may go unrenewed.
	lockTTL          = 30 * time.Second
	lockPollInterval = time.Second
	// maxUnlockable keeps the report within an event. The next lock step tries the rest.
	maxUnlockable = 300
)

// Lock writes the run as owner on the hosts. The control planes decide between
// two runs, and the workers follow. A host that cannot be locked is reported, and
// fails the step only if no control plane can.
func Lock(ctx context.Context, w *step.Work) error {
	l := locker{pool: w.Pool, owner: w.Owner, mark: w.Mark}
	locks := hostLocks(w.Hosts)
	planes := slices.DeleteFunc(slices.Clone(locks), func(h *hostLock) bool { return h.Role != events.ControlPlane })
	workers := slices.DeleteFunc(slices.Clone(locks), func(h *hostLock) bool { return h.Role == events.ControlPlane })

	// Workers are read first. If this run then freezes and another takes over, the lines that it
	// read are out of date, so it cannot take the workers back.
	l.each(ctx, workers, "read")
	l.each(ctx, planes, "read")
	if w.Held && !slices.ContainsFunc(planes, l.ours) {
		// A control plane that could not be read may still be locked by this run.
		return cmp.Or[error](joinErrors(planes), step.NotOwnerFault(planes[0].Name(), planes[0].holder()))
	}
	if err := l.awaitOtherOwner(ctx, planes, w.Say); err != nil {
		return err
	}
	// Every run locks in the same order, so that one of two concurrent runs gets all the locks.
	slices.SortFunc(planes, func(a, b *hostLock) int { return strings.Compare(a.Host.Address, b.Host.Address) })
	for _, h := range planes {
		if h.err == nil {
			h.err = l.do(ctx, h, "take")
		}
		if h.err == nil && !l.ours(h) {
			return step.NotOwnerFault(h.Name(), h.holder())
		}
	}
	if !slices.ContainsFunc(planes, l.ours) {
		return joinErrors(planes)
	}
	l.each(ctx, slices.DeleteFunc(workers, func(h *hostLock) bool { return h.err != nil }), "take")

	w.Unlockable = map[string]events.Fault{}
	for _, h := range locks {
		if l.ours(h) {
			w.Locked = append(w.Locked, h.ID)
		} else if h.err != nil && len(w.Unlockable) < maxUnlockable {
			w.Unlockable[h.ID] = *remote.Fault(h.err)
		}
	}
	return nil
}

// awaitOtherOwner watches control planes that another store has locked. It returns once the
// locks are released or have expired, and fails if their owner renews one.
func (l locker) awaitOtherOwner(ctx context.Context, planes []*hostLock, say func(string)) error {
	i := slices.IndexFunc(planes, l.theirs)
	if i < 0 {
		return nil
	}
	holder := planes[i].holder()
	say(fmt.Sprintf("run %s, started by %s, has the lock; watching for %v whether it is alive", holder.Run, holder.Who, lockTTL))

	ticker := time.NewTicker(lockPollInterval)
	defer ticker.Stop()
	w := lockWatch{locker: l, first: map[*hostLock]string{}}
	for began := time.Now(); ; {
		switch over, err := w.observe(planes, began, time.Now()); {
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

// A lockWatch compares each control plane's lock with the first that was read there.
// A read that failed says nothing of the lock.
type lockWatch struct {
	locker
	first map[*hostLock]string
	// expiry is when the most recently found lock expires, unless it is renewed.
	expiry time.Time
}

// observe takes a round of reads, and reports whether the wait is over.
func (w *lockWatch) observe(planes []*hostLock, began, ended time.Time) (over bool, err error) {
	var held bool
	for _, h := range planes {
		first, known := w.first[h]
		switch {
		case h.err != nil:
			held = held || first != "" && step.ParseOwner(first).Store != w.owner.Store
		case known && w.theirs(h) && h.line != first:
			return false, step.NotOwnerFault(h.Name(), h.holder())
		case !known && w.theirs(h):
			w.expiry = ended.Add(lockTTL)
			fallthrough
		default:
			w.first[h], held = h.line, held || w.theirs(h)
		}
	}
	// Only a round that began after the expiry proves it, since this process may have been frozen.
	return !held || began.After(w.expiry), nil
}
