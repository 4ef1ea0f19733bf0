package stream

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	leaseBucket = "pawl-lease"
	leaseKey    = "controller"
	leaseTTL    = 10 * time.Second
	leaseRenew  = leaseTTL / 4
)

// Lead runs lead whenever this process holds the controller's lease, until ctx
// ends or lead fails. lead's context ends when the lease is lost. A lease in
// the same name is taken over at once, so no two live controllers may share one.
//
// The lease only avoids wasted work. [Client.Append] is what keeps a frozen
// leader from writing.
func (c *Client) Lead(ctx context.Context, name string, lead func(context.Context) error) error {
	leases, err := c.bucket(ctx, leaseBucket)
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		leases, err = c.js.CreateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: leaseBucket, TTL: leaseTTL, Replicas: c.replicas})
	}
	if err != nil {
		return fmt.Errorf("opening bucket %s: %w", leaseBucket, err)
	}
	l := lease{leases: leases, name: name}
	defer l.release(ctx)
	ticker := time.NewTicker(leaseRenew)
	defer ticker.Stop()
	for {
		switch err := l.acquire(ctx); {
		case err == nil:
			if err := l.hold(ctx, ticker.C, lead); err != nil {
				return err
			}
		case !errors.Is(err, errLeaseHeld):
			// An outage ends by itself, but a deleted bucket has to be created again.
			if _, err := c.bucket(ctx, leaseBucket); errors.Is(err, jetstream.ErrBucketNotFound) {
				return fmt.Errorf("opening bucket %s: %w", leaseBucket, err)
			}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-ticker.C:
		}
	}
}

var errLeaseHeld = errors.New("another controller holds the lease")

type lease struct {
	leases   jetstream.KeyValue
	name     string
	revision uint64
}

// release lets a standby lead at once. If it fails, the lease runs out.
func (l *lease) release(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	if l.revision != 0 {
		_ = l.leases.Delete(ctx, leaseKey, jetstream.LastRevision(l.revision))
	}
}

func (l *lease) acquire(ctx context.Context) error {
	taking, cancel := context.WithTimeout(ctx, leaseRenew)
	defer cancel()
	entry, err := l.leases.Get(taking, leaseKey)
	switch {
	case errors.Is(err, jetstream.ErrKeyNotFound):
		l.revision, err = l.leases.Create(taking, leaseKey, []byte(l.name))
		return recordWrite(ctx, leaseBucket, err)
	case err != nil:
		return err
	case string(entry.Value()) != l.name:
		_ = recordWrite(ctx, leaseBucket, nil) // the holder's write shows that the bucket is writable
		return errLeaseHeld
	}
	l.revision = entry.Revision()
	return l.renew(ctx)
}

func (l *lease) renew(ctx context.Context) (err error) {
	renewing, cancel := context.WithTimeout(ctx, leaseTTL-leaseRenew)
	defer cancel()
	l.revision, err = l.leases.Update(renewing, leaseKey, []byte(l.name), l.revision)
	return recordWrite(ctx, leaseBucket, err)
}

// hold runs lead and renews the lease. It returns nil if the lease was lost.
func (l *lease) hold(ctx context.Context, tick <-chan time.Time, lead func(context.Context) error) error {
	term, resign := context.WithCancel(ctx)
	defer resign()
	done := make(chan error, 1)
	go func() { done <- lead(term) }()
	for {
		select {
		case err := <-done:
			if term.Err() != nil {
				return nil
			}
			return err
		case <-tick:
			if term.Err() == nil && l.renew(term) != nil {
				resign()
			}
		}
	}
}
