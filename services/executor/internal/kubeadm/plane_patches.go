package kubeadm

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/pawl/pawl/services/executor/internal/rekey"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/pki"
	"github.com/pawl/pawl/services/internal/remote"
)

// planePatches adds to a job's files the patches that a restore or a join needs, and returns what
// kubeadm's configuration must say of them. keys are those that the new control plane is given.
func planePatches(ctx context.Context, w *step.Work, files map[string][]byte, keys remote.Files) (used patches, _ error) {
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
