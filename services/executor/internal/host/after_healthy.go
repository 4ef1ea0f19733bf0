package host

import (
	"context"

	"github.com/pawl/pawl/services/executor/internal/step"
)

// AfterHealthy runs the manifest's hook of that name, and ends the operation.
func AfterHealthy(ctx context.Context, w *step.Work) error {
	return runHook(ctx, w, "afterHealthy", w.Manifest.Rollout.AfterHealthy, clearOperation)
}
