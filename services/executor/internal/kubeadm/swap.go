package kubeadm

import (
	_ "embed"

	"github.com/pawl/pawl/services/executor/internal/step"
)

//go:embed swap.sh
var swapLibrary string

// swapVars are the variables that swapLibrary needs.
func swapVars(w *step.Work) map[string]string {
	return map[string]string{"api": localAPI(w), "node": w.Target.Host.Name}
}
