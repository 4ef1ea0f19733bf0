package kubeadm

import (
	"context"
	_ "embed"
	"net"
	"strconv"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/etcd"
)

//go:embed snapshot.sh
var snapshotScript string

// Snapshot saves etcd on a control plane, and keeps the newest three snapshots there. If the
// manifest has a destination for backups, it takes a backup instead.
func Snapshot(ctx context.Context, w *step.Work) error {
	if w.Backup != nil {
		if w.Midway {
			w.Backup.Keep = 0
		}
		return Backup(ctx, w)
	}
	vars := map[string]string{"snapshot": events.Hop{Kubernetes: w.Version, Etcd: w.Etcd}.SnapshotFile(), "etcd": net.JoinHostPort(w.Target.Host.PrivateAddress, etcd.ClientPort)}
	vars["midway"] = strconv.FormatBool(w.Midway)
	return w.Run(ctx, step.Job{Script: library + snapshotScript, Vars: vars, Logged: true})
}
