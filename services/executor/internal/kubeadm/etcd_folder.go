package kubeadm

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/kube"
)

// reuseEtcdFolder has a restore or a join put etcd's data where the host had it
// before it was set aside, which may be a disk of its own. It adds a patch to the
// job's files, and returns what kubeadm's configuration must say of it.
func reuseEtcdFolder(ctx context.Context, w *step.Work, files map[string][]byte) (patches, error) {
	folders, err := w.EtcdFolders(ctx)
	if err != nil || folders.Data == kube.DefaultEtcdData {
		return patches{}, err
	}
	dir, err := json.Marshal(folders.Data)
	files[patchesDir+"/etcd-folder.json"] = fmt.Appendf(nil, `{"spec": {"volumes": [{"name": "etcd-data", "hostPath": {"path": %s}}]}}`, dir)
	return jobPatches, err
}
