package kubeadm

import (
	"context"
	_ "embed"
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/executor/internal/host"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/kube"
)

//go:embed upgrade_kubelet.sh
var upgradeKubeletScript string

// UpgradeKubelet upgrades a node's kubelet. It can be run again.
func UpgradeKubelet(ctx context.Context, w *step.Work) error {
	if w.Via == nil {
		return &events.Fault{Kind: events.Transient, Message: "no control plane serves the kubelet's settings", Fix: "see pawl status"}
	}
	plane, err := w.OpenPlane(ctx, w.Via)
	if err != nil {
		return err
	}
	defer plane.API.Close()
	job, err := upgradeJob(ctx, w, plane.API, upgradeKubeletScript)
	if err != nil {
		return err
	}
	o := overwrite{w: w, api: plane.API, parts: []events.Part{events.PartKubelet}}
	if err := o.preserveEdits(ctx, job.Files); err != nil {
		return err
	}
	return w.Run(ctx, job)
}

// upgradeJob prepares either half of an upgrade.
func upgradeJob(ctx context.Context, w *step.Work, api *kube.Client, script string) (step.Job, error) {
	// A node in the middle of its upgrade gets no label step, so its registration is repaired here.
	if err := reregister(ctx, w, api); err != nil {
		return step.Job{}, err
	}
	job, err := host.Job(ctx, w, library+script)
	if err != nil {
		return job, err
	}
	// An upgrade does not inherit these from the init or join.
	job.Vars["ignore"] = strings.ToLower(strings.Join(w.Manifest.Kubeadm.IgnorePreflightErrors, ","))
	job.Vars["api"], job.Vars["overriding"] = localAPI(w), overridingFlags(w)
	addHostFiles(job.Files, wantedFiles(w.Manifest))
	return job, nil
}
