package kubeadm

import (
	"context"
	_ "embed"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/kube"
)

//go:embed finish_init.sh
var finishInitScript string

// FinishInit stores the cluster's configuration, and installs DNS and kube-proxy.
func FinishInit(ctx context.Context, w *step.Work) error {
	// Joins and upgrades follow what is stored, so that must be what the API server
	// runs with, though the init began under another manifest or an older pawl.
	pod := kube.PodFile(events.PartAPIServer)
	files, err := w.Read(ctx, w.Target, pod)
	if err != nil {
		return err
	}
	encrypted := kube.PawlKeyFile(files[pod]) != ""
	if err := runInit(ctx, w, finishInitScript, nil, encrypted); err != nil {
		return err
	}
	if plane, err := w.OpenPlane(ctx, w.Target); err == nil {
		defer plane.API.Close()
		revoke(ctx, plane.API, w.Target.ID)
		if len(w.Settings) > 0 {
			// If this fails, the probe finds the settings unrecorded, and they are stored again.
			_ = withRecord(ctx, w, plane.API, func() error { return nil })
		}
	}
	return nil
}
