package host

import (
	"context"
	_ "embed"
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/executor/internal/addons"
	"github.com/pawl/pawl/services/executor/internal/step"
)

//go:embed prepare.sh
var prepareScript string

// Prepare gives a host the runtime, the kernel settings, the binaries and the images.
func Prepare(ctx context.Context, w *step.Work) error {
	m := w.Manifest
	job, err := Job(ctx, w, prepareScript)
	if err == nil {
		err = AddRuntime(w, job)
	}
	if err == nil {
		err = push(ctx, w, job)
	}
	if err != nil {
		return err
	}
	job.Vars["digest"], job.Vars["swap"] = w.Digest, "off"
	if string(m.KubeletOf(w.Target.Host)["failSwapOn"]) == "false" {
		job.Vars["swap"] = "keep"
	}
	job.Vars["flannel"], job.Vars["flannel_config"] = "false", events.FlannelConfig
	// A running cluster may use another network plugin, and have no way to pull flannel's images.
	newCluster := w.Via == nil && w.Origin == nil
	if m.Network.CNI == desired.Flannel || m.Network.CNI == desired.Auto && newCluster {
		job.Vars["flannel"] = "true"
		job.Vars["images"] = strings.Join(addons.NetworkImages(w.PodNetwork), " ")
	}
	if m.Endpoint.Virtual && w.Target.Role == events.ControlPlane {
		job.Vars["images"] += " " + desired.VirtualImage
	}
	return w.Run(ctx, job)
}
