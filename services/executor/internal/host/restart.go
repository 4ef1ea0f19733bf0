package host

import (
	"context"
	_ "embed"

	"github.com/pawl/pawl/services/executor/internal/step"
)

//go:embed restart.sh
var restartScript string

// Restart starts the runtime if it has stopped, and restarts the kubelet. Running pods are not touched.
func Restart(ctx context.Context, w *step.Work) error {
	return w.Run(ctx, step.Job{Script: restartScript})
}
