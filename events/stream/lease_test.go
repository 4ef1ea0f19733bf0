package stream

import (
	"context"
	"errors"
	"testing"
)

// lead runs a candidate, and returns the context of its first term.
func lead(ctx context.Context, t *testing.T, c *Client, name string) (term context.Context, stop func()) {
	t.Helper()
	terms := make(chan context.Context, 100)
	stop = background(ctx, t, func(ctx context.Context) error {
		return c.Lead(ctx, name, func(term context.Context) error {
			terms <- term
			<-term.Done()
			return term.Err()
		})
	})
	return receive(ctx, t, terms), stop
}

func TestALapsedLeaseIsTakenOverAndItsHolderResigns(t *testing.T) {
	ctx, c := open(t)
	first, _ := lead(ctx, t, c, "first")
	leases, err := c.js.KeyValue(ctx, leaseBucket)
	check(t, err)
	if err := (&lease{leases: leases, name: "second"}).acquire(ctx); err == nil {
		t.Fatal("a lease that is held was taken")
	}

	// The server would delete it after the bucket's TTL.
	if status, err := leases.Status(ctx); err != nil || status.TTL() != leaseTTL {
		t.Fatalf("the bucket is %+v, with error %v; want a TTL", status, err)
	}
	check(t, leases.Delete(ctx, leaseKey))
	second, _ := lead(ctx, t, c, "second")

	<-first.Done()
	if second.Err() != nil {
		t.Error("the first did not resign while the second led")
	}
}

func TestARestartedControllerTakesItsOwnLeaseWithoutWaiting(t *testing.T) {
	ctx, c := open(t)
	_, stop := lead(ctx, t, c, "local")
	stop()

	leases, err := c.js.KeyValue(ctx, leaseBucket)
	check(t, err)
	if err := (&lease{leases: leases, name: "local"}).acquire(ctx); err != nil {
		t.Errorf("its first try: %v", err)
	}
}

func TestLeadEndsWithItsLeadersError(t *testing.T) {
	ctx, c := open(t)
	broken := errors.New("broken")
	if err := c.Lead(ctx, "local", func(context.Context) error { return broken }); !errors.Is(err, broken) {
		t.Errorf("Lead = %v, want %v", err, broken)
	}
}
