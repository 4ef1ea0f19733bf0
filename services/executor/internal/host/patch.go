package host

import (
	"context"
	_ "embed"
	"strings"

	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/kernel"
)

//go:embed patch.sh
var patchLibrary string

func patchJob(function string) step.Job {
	return step.Job{
		Script: kernel.Library + packagesLibrary + patchLibrary + function, Vars: map[string]string{"own_packages": strings.Join(desired.OwnPackages, " ")},
	}
}

// CheckUpdates refreshes a host's lists of packages, and notes which a patch would update.
func CheckUpdates(ctx context.Context, w *step.Work) error {
	return w.Run(ctx, patchJob("check_updates"))
}

// Patch updates a host's packages. If the host then asks for a reboot, it waits until that is over.
func Patch(ctx context.Context, w *step.Work) error {
	return runAndReboot(ctx, w, patchJob("patch_host"))
}
