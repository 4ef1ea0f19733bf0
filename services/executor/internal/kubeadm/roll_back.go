package kubeadm

import (
	"context"
	_ "embed"

	"github.com/pawl/pawl/services/executor/internal/host"
	"github.com/pawl/pawl/services/executor/internal/step"
)

//go:embed roll_back.sh
var rollBackScript string

// RollBack undoes a change of settings. It needs no API, which that may have broken.
func RollBack(ctx context.Context, w *step.Work) error {
	return w.Run(ctx, step.Job{Script: host.RuntimeLibrary + library + undoLibrary + swapLibrary + rollBackScript, Vars: swapVars(w)})
}
