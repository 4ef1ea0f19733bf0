package kubeadm

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/executor/internal/rekey"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/pki"
	"github.com/pawl/pawl/services/internal/remote"
)

// planePatches adds to a job's files the patches that a restore or a join needs, and returns what
// kubeadm's configuration must say of them. keys are those that the new control plane is given.
func planePatches(ctx context.Context, w *step.Work, files map[string][]byte, keys remote.Files) (used patches, _ error) {
	if addPatches(w, files); len(w.Manifest.Kubeadm.Patches) > 0 {
		used = jobPatches
	}
	if keys[pki.Signer] != nil { // the CA is being rotated
		used = jobPatches
		files[patchesDir+"/kube-controller-manager-signer+json.json"] = fmt.Appendf(nil, `[{"op": "add", "path": "/spec/containers/0/command/-", "value": %q}]`, rekey.SignerFlag)
	}
	// etcd's data goes where the host had it before it was set aside, which may be a disk of its own.
	folders, err := w.EtcdFolders(ctx)
	if err != nil || folders.Data == kube.DefaultEtcdData {
		return used, err
	}
	dir, err := json.Marshal(folders.Data)
	files[patchesDir+"/etcd-folder.json"] = fmt.Appendf(nil, `{"spec": {"volumes": [{"name": "etcd-data", "hostPath": {"path": %s}}]}}`, dir)
	return jobPatches, err
}

// addPatches adds the manifest's. kubeadm goes by the order of the names, and these come before any other for their pod.
func addPatches(w *step.Work, files map[string][]byte) {
	for i, p := range w.Manifest.Kubeadm.Patches {
		if w.Target.Role == events.ControlPlane {
			files[fmt.Sprintf("%s/%s#%02d+%s.json", patchesDir, p.Target, i, p.Type)] = kube.PatchJSON(p)
		}
	}
}

// patchKey keeps a patch among a part's keys in the cluster's record, so that what it wrote is never taken for an edit by hand.
func patchKey(position int, p desired.Patch) string {
	return fmt.Sprintf("%s%02d %s %s", patchPrefix, position, p.Type, kube.PatchJSON(p))
}

func patchesIn(keys []string) (all []desired.Patch) {
	for _, key := range keys {
		if fields := strings.SplitN(key, " ", 3); strings.HasPrefix(key, patchPrefix) && len(fields) == 3 {
			all = append(all, desired.Patch{Type: fields[1], Patch: desired.Text(fields[2])})
		}
	}
	return all
}
