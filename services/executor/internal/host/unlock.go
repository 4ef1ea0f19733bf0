package host

import (
	"context"

	"github.com/pawl/pawl/services/executor/internal/step"
)

// Unlock releases the control planes that are still this run's.
func Unlock(ctx context.Context, w *step.Work) error {
	locks := hostLocks(w.Hosts)
	locker{pool: w.Pool, owner: w.Owner, mark: w.Mark}.each(ctx, locks, "release")
	return joinErrors(locks)
}
