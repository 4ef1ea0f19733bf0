package kubeadm

import (
	"context"
	_ "embed"
	"strconv"

	"github.com/pawl/pawl/services/executor/internal/step"
)

//go:embed reset.sh
var resetScript string

// Reset removes the cluster from a host. The runtime, binaries and images stay.
func Reset(ctx context.Context, w *step.Work) error {
	return w.Run(ctx, step.Job{Script: library + resetScript, Vars: map[string]string{"whole": strconv.FormatBool(w.Operation == "")}})
}
