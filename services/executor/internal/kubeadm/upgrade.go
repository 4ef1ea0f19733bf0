package kubeadm

import (
	"context"
	_ "embed"
	"strings"

	"github.com/pawl/pawl/services/executor/internal/host"
	"github.com/pawl/pawl/services/executor/internal/step"
)

var (
	//go:embed upgrade_plane.sh
	upgradePlaneScript string
	//go:embed upgrade_kubelet.sh
	upgradeKubeletScript string
)

// UpgradePlane upgrades a control plane's etcd and static pods. It can be run again.
func UpgradePlane(ctx context.Context, w *step.Work) error {
	return upgrade(ctx, w, upgradePlaneScript)
}

// UpgradeKubelet upgrades a node's kubelet. It can be run again.
func UpgradeKubelet(ctx context.Context, w *step.Work) error {
	return upgrade(ctx, w, upgradeKubeletScript)
}

func upgrade(ctx context.Context, w *step.Work, script string) error {
	job, err := host.Job(w, library+script)
	if err != nil {
		return err
	}
	// An upgrade does not inherit these from the init or join.
	job.Vars["ignore"] = strings.ToLower(strings.Join(w.Manifest.Kubeadm.IgnorePreflightErrors, ","))
	job.Vars["api"] = localAPI(w)
	return w.Run(ctx, job)
}
