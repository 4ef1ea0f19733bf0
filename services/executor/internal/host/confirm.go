package host

import (
	"context"

	"github.com/pawl/pawl/services/executor/internal/step"
)

// clearOperation takes the operation's mark off the host.
const clearOperation = `rm -rf "$home/operation" "$home"/undo{,.earlier}; sync "$home"`

// Confirm ends an operation whose node has been verified.
func Confirm(ctx context.Context, w *step.Work) error {
	return w.Run(ctx, step.Job{Script: clearOperation})
}
