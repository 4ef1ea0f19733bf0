package host

import (
	"context"
	_ "embed"
	"strconv"
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/executor/internal/step"
)

//go:embed fetch.sh
var fetchScript string

// Fetch brings a host all that its upgrade needs, and checks that it has room. For
// [events.CheckFetch], a plain host only shows that it reaches the downloads.
func Fetch(ctx context.Context, w *step.Work) error {
	job, err := Job(ctx, w, fetchScript)
	if err == nil {
		err = push(ctx, w, job)
	}
	if err != nil {
		return err
	}
	if !w.Etcd.IsZero() {
		if _, job.Vars["images"], err = EtcdImages(ctx, w); err != nil {
			return err
		}
	}
	// A restore does not run kubeadm upgrade apply.
	job.Vars["rehearse"] = strconv.FormatBool(w.Target.Role == events.ControlPlane && w.Origin == nil && w.Version.Has(desired.PhasedUpgrade))
	job.Vars["ignore"] = strings.ToLower(strings.Join(w.Manifest.Kubeadm.IgnorePreflightErrors, ","))
	return w.Run(ctx, job)
}
