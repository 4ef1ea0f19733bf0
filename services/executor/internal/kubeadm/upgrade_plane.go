package kubeadm

import (
	"cmp"
	"context"
	_ "embed"
	"maps"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/executor/internal/host"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/kube"
)

var (
	//go:embed upgrade_plane.sh
	upgradePlaneScript string
	//go:embed resume_upgrade.sh
	resumeUpgradeScript string
)

// UpgradePlane upgrades a control plane's etcd and static pods. It can be run again.
func UpgradePlane(ctx context.Context, w *step.Work) error {
	plane, err := w.OpenPlane(ctx, w.Target, operationFile)
	if err != nil {
		return err
	}
	defer plane.API.Close()
	if operationInProgress(plane.Files) {
		if err := resumeUpgrade(ctx, w, plane.API); err != nil {
			return err
		}
	}
	for _, prepare := range []func(context.Context, *step.Work, *kube.Client) error{shareEncryption, disableUnusedKubeProxy, retireStored} {
		if err := prepare(ctx, w, plane.API); err != nil {
			return err
		}
	}
	job, err := upgradeJob(ctx, w, plane.API, undoLibrary+addonEditsLibrary+upgradePlaneScript)
	if err != nil {
		return err
	}
	job.Vars["phased"] = strconv.FormatBool(w.Version.Has(desired.PhasedUpgrade))
	o := overwrite{w: w, api: plane.API, parts: append([]events.Part{events.PartKubelet}, podParts...)}
	o.addons, err = describeStored(ctx, w, plane.API, job)
	if err != nil {
		return err
	}
	if err := o.preserveEdits(ctx, job.Files); err != nil {
		return err
	}
	return w.Run(ctx, job)
}

// mismatchDigest is the digest that a step carries while the stored settings are known to
// differ from the manifest's.
const mismatchDigest = "stored"

// resumeUpgrade brings the API back. While that was down, a corrected manifest's
// settings could not be stored, and kubeadm would take the bad ones again.
func resumeUpgrade(ctx context.Context, w *step.Work, api *kube.Client) error {
	job := step.Job{Script: library + undoLibrary + swapLibrary + resumeUpgradeScript, Vars: swapVars(w)}
	if err := w.Substep("resume").Run(ctx, job); err != nil {
		return err
	}
	record, err := step.RetryValue(ctx, w, api.Record)
	if err != nil {
		return err
	}
	for _, part := range w.Parts {
		if digest := w.Settings[part]; digest != record.Digests[part] && digest != mismatchDigest {
			return &events.Fault{Kind: events.Transient, Message: "the API is back, and the manifest's settings must be stored before the upgrade goes on", Fix: "run pawl apply"}
		}
	}
	return nil
}

// describeStored tells the job what it needs of kubeadm's stored configuration,
// and returns the add-ons that kubeadm will upgrade.
func describeStored(ctx context.Context, w *step.Work, api *kube.Client, job step.Job) (addons []string, err error) {
	settings, err := step.RetryValue(ctx, w, api.Documents)
	if err != nil {
		return nil, err
	}
	stored, err := settings.Configuration()
	if err != nil {
		return nil, err
	}
	host.AddTrials(job, w.Manifest, &stored)
	node := initDocument(w)
	node.Patches = jobPatches
	docs := []any{node, settings.Cluster}
	if !stored.DNS.Disabled {
		addons = append(addons, "coredns")
	}
	if !stored.Proxy.Disabled {
		var kubeProxy desired.Fields
		err := w.Retry(ctx, func(ctx context.Context) error {
			if err := api.Stored(ctx, "kube-proxy", "config.conf", &kubeProxy); !apierrors.IsNotFound(err) {
				return err
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		if kubeProxy != nil {
			addons, docs = append(addons, "kube-proxy"), append(docs, kubeProxy)
		}
	}
	job.Vars["addons"], job.Vars["stored_etcd_data"] = strings.Join(addons, " "), cmp.Or(stored.Etcd.Local.DataDir, kube.DefaultEtcdData)
	if err := setVersion(settings.Cluster, w.Version); err != nil {
		return nil, err
	}
	job.Files[configFile], err = documents(docs...)
	return addons, err
}

// disableUnusedKubeProxy stops the upgrade from installing it in a cluster that does without.
func disableUnusedKubeProxy(ctx context.Context, w *step.Work, api *kube.Client) error {
	runs, err := step.RetryValue(ctx, w, func(ctx context.Context) (bool, error) { return api.Has(ctx, kube.KubeProxy) })
	if err != nil || runs && !w.Manifest.WithoutKubeProxy() {
		return err
	}
	return storeKubeProxy(ctx, w, api, false)
}

// retireStored has to come first, since the new kubeadm refuses to read some of what it has retired.
func retireStored(ctx context.Context, w *step.Work, api *kube.Client) error {
	return w.Retry(ctx, func(ctx context.Context) error {
		stored, err := api.Documents(ctx)
		if err != nil {
			return err
		}
		retired := maps.Clone(stored.Cluster)
		if err := retire(retired, w.Version); err != nil {
			return err
		}
		// One that needs no change may be in a format that pawl cannot write.
		if asYAML(retired) == asYAML(stored.Cluster) {
			return nil
		}
		return editStoredConfig(ctx, api, func(cluster desired.Fields) error { return retire(cluster, w.Version) })
	})
}
