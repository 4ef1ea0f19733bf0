package host

import (
	"context"

	"github.com/pawl/pawl/services/executor/internal/step"
)

// AfterDrain runs the manifest's hook of that name.
func AfterDrain(ctx context.Context, w *step.Work) error {
	return runHook(ctx, w, "afterDrain", w.Manifest.Rollout.AfterDrain, "")
}
