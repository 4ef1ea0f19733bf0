package kubeadm

import (
	"context"
	_ "embed"

	"github.com/pawl/pawl/services/executor/internal/step"
)

//go:embed undo_init.sh
var undoInitScript string

// UndoInit cleans a host whose init cannot be finished and was never used.
func UndoInit(ctx context.Context, w *step.Work) error {
	return w.Run(ctx, step.Job{Script: library + undoInitScript})
}
