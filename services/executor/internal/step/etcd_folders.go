package step

import (
	"context"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/remote"
)

// lastEtcdPod is the copy of etcd's static pod that a wipe keeps. It shows where the
// data is to a wipe that is run again after an interruption, and to the restore or
// join after a set-aside.
const lastEtcdPod = "/var/lib/pawl/last-etcd.yaml"

var etcdPods = []string{kube.PodFile(events.PartEtcd), lastEtcdPod}

// EtcdFolders says where the target has etcd's data. Every job has them as $etcd_data and $etcd_wal.
func (w *Work) EtcdFolders(ctx context.Context) (kube.EtcdFolders, error) {
	files, err := w.Read(ctx, w.Target, etcdPods...)
	return etcdFolders(files), err
}

func etcdFolders(files remote.Files) kube.EtcdFolders {
	for _, pod := range etcdPods {
		if len(files[pod]) > 0 {
			return kube.EtcdFoldersOf(files[pod])
		}
	}
	return kube.EtcdFoldersOf(nil)
}
