package host

import (
	"context"
	_ "embed"
	"strconv"
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/executor/internal/step"
)

//go:embed fetch.sh
var fetchScript string

// Fetch brings a host all that its upgrade needs, and checks that it has room.
func Fetch(ctx context.Context, w *step.Work) error {
	job, err := Job(ctx, w, fetchScript)
	if err == nil {
		err = push(ctx, w, job)
	}
	if err != nil {
		return err
	}
	// kubeadm upgrade apply has phases from 1.32, and a restore does not run it.
	job.Vars["rehearse"] = strconv.FormatBool(w.Target.Role == events.ControlPlane && w.Origin == nil && w.Version.Minor >= 32)
	job.Vars["ignore"] = strings.ToLower(strings.Join(w.Manifest.Kubeadm.IgnorePreflightErrors, ","))
	return w.Run(ctx, job)
}
