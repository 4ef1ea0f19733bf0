package host

import (
	"context"
	_ "embed"
	"strconv"
	"strings"

	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/executor/internal/addons"
	"github.com/pawl/pawl/services/executor/internal/step"
)

var (
	//go:embed packages.sh
	packagesLibrary string
	//go:embed prepare.sh
	prepareScript string
)

// Prepare gives a host the runtime, the kernel settings, the binaries and the images.
func Prepare(ctx context.Context, w *step.Work) error {
	m := w.Manifest
	job, err := Job(w, packagesLibrary+prepareScript)
	if err != nil {
		return err
	}
	job.Vars["digest"], job.Vars["swap"] = w.Digest, "off"
	job.Vars["ipv6"] = strconv.FormatBool(strings.Contains(m.Network.Pods, ":"))
	if string(m.Kubelet["failSwapOn"]) == "false" {
		job.Vars["swap"] = "keep"
	}
	if m.Network.CNI == desired.Flannel {
		job.Vars["images"] = strings.Join(addons.FlannelImages(), " ")
	}
	return w.Run(ctx, job)
}
