package host

import (
	"context"
	"strconv"
	"strings"

	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/kernel"
)

// A host that pawl did not prepare has its own modules and forwarding.
const restoreFilesScript = `[[ ! -e $modules_file && ! -e $network_file ]] || set_up_kernel
tune_kernel`

// RestoreFiles writes pawl's kernel settings again, and puts them in force. It restarts nothing.
func RestoreFiles(ctx context.Context, w *step.Work) error {
	return w.Run(ctx, step.Job{Script: kernel.Library + kernelLibrary + restoreFilesScript, Vars: map[string]string{"ipv6": usesIPv6(w)}})
}

func usesIPv6(w *step.Work) string {
	return strconv.FormatBool(strings.Contains(w.Manifest.Network.Pods, ":"))
}
