package kube

import (
	"cmp"
	"path"
)

// DefaultEtcdData is where kubeadm has etcd keep its data.
const DefaultEtcdData = "/var/lib/etcd"

// EtcdFolders are where a host has etcd's data.
type EtcdFolders struct {
	// Data holds member/.
	Data string
	// WAL is set only if the write-ahead log is kept outside Data.
	WAL string
}

// EtcdFoldersOf follows the flags of etcd's static pod through its volumes. An
// operator may have changed either, as a restore by hand does.
func EtcdFoldersOf(pod []byte) EtcdFolders {
	etcd := ReadPod(pod)
	folder := func(flag, variable string) string {
		dir := etcd.Args.Get(flag)
		for _, v := range etcd.Env {
			if v.Name == variable {
				dir = cmp.Or(dir, v.Value)
			}
		}
		// Outside every volume it is a folder of the container, and none of the host's.
		if _, mounted := etcd.Mount(dir); !mounted {
			return ""
		}
		return path.Clean(etcd.OnHost(dir))
	}
	return EtcdFolders{Data: cmp.Or(folder("data-dir", "ETCD_DATA_DIR"), DefaultEtcdData), WAL: folder("wal-dir", "ETCD_WAL_DIR")}
}
