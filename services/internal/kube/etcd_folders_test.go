package kube

import (
	"fmt"
	"testing"
)

func TestEtcdFoldersFollowFlagsAndVolumes(t *testing.T) {
	const pod = `spec:
  containers: [{command: [etcd, %s], volumeMounts: [{name: data, mountPath: %s}]}]
  volumes: [{name: data, hostPath: {path: %s}}]`
	for _, tt := range []struct {
		flags, mount, host string
		want               EtcdFolders
	}{
		{"--data-dir=/var/lib/etcd", "/var/lib/etcd", "/var/lib/etcd", EtcdFolders{Data: "/var/lib/etcd"}},
		{"--data-dir=/var/lib/etcd", "/var/lib/etcd", "/srv/restored/", EtcdFolders{Data: "/srv/restored"}},
		{"--data-dir, /data/etcd", "/data", "/mnt/fast", EtcdFolders{Data: "/mnt/fast/etcd"}},
		{"--data-dir=/a/old, --data-dir=/a/new, --wal-dir=/a/wal", "/a", "/b", EtcdFolders{Data: "/b/new", WAL: "/b/wal"}},
		{"--data-dir=/home", "/data", "/mnt/fast", EtcdFolders{Data: DefaultEtcdData}},
	} {
		if got := EtcdFoldersOf(fmt.Appendf(nil, pod, tt.flags, tt.mount, tt.host)); got != tt.want {
			t.Errorf("%s, with %s at %s: got %+v, want %+v", tt.flags, tt.host, tt.mount, got, tt.want)
		}
	}
	if got := EtcdFoldersOf(nil); got != (EtcdFolders{Data: DefaultEtcdData}) {
		t.Errorf("with no static pod: got %+v", got)
	}
}
