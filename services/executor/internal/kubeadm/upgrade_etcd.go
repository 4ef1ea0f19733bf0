package kubeadm

import (
	"context"
	_ "embed"

	"github.com/pawl/pawl/services/executor/internal/host"
	"github.com/pawl/pawl/services/executor/internal/step"
)

//go:embed upgrade_etcd.sh
var upgradeEtcdScript string

// UpgradeEtcd moves a control plane's member to a later patch release, and changes nothing else of its static pod.
func UpgradeEtcd(ctx context.Context, w *step.Work) error {
	old, image, err := host.EtcdImages(ctx, w)
	if err != nil {
		return err
	}
	job := step.Job{Script: host.RuntimeLibrary + library + undoLibrary + swapLibrary + upgradeEtcdScript, Vars: swapVars(w)}
	job.Vars["old_image"], job.Vars["new_image"], job.Vars["version"] = old, image, w.Etcd.String()
	return w.Run(ctx, job)
}
