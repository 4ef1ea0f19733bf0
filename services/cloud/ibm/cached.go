package ibm

import (
	"context"
	"sync/atomic"
)

// cached holds a credential in memory. Callers do not wait for each other's fetches, because
// each has its own deadline and a second credential does no harm.
type cached[T any] struct{ held atomic.Pointer[T] }

// use calls f with the credential, and once more with a new one if f finds that it was refused.
func (c *cached[T]) use(ctx context.Context, fetch func(context.Context) (T, error), refused func(error) bool, f func(T) error) error {
	if held := c.held.Load(); held != nil {
		if err := f(*held); !refused(err) {
			return err
		}
		c.held.CompareAndSwap(held, nil)
	}
	fresh, err := fetch(ctx)
	if err != nil {
		return err
	}
	c.held.Store(&fresh)
	return f(fresh)
}

// forget makes the next use fetch a new credential.
func (c *cached[T]) forget() { c.held.Store(nil) }
