package host

import (
	"context"

	"github.com/pawl/pawl/services/executor/internal/step"
)

// markAnnounced marks the operation, once its hook has succeeded.
const markAnnounced = `operate "$PAWL_OPERATION" announced`

// BeforeDrain runs the manifest's hook of that name.
func BeforeDrain(ctx context.Context, w *step.Work) error {
	return runHook(ctx, w, "beforeDrain", w.Manifest.Rollout.BeforeDrain, markAnnounced)
}
