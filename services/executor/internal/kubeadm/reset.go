package kubeadm

import (
	"context"
	_ "embed"
	"path"
	"strconv"
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/kube"
)

//go:embed reset.sh
var resetScript string

// defaultAuditLog may still be there after the audit log was switched off.
const defaultAuditLog = "/var/log/kubernetes/audit.log"

// Reset removes the cluster from a host, and all else there that holds its secrets.
// The runtime, binaries and images stay.
func Reset(ctx context.Context, w *step.Work) error {
	// A control plane that has left etcd has only the saved copy.
	live := kube.PodFile(events.PartAPIServer)
	files, err := w.Read(ctx, w.Target, live, "/var/lib/pawl/undo"+live)
	if err != nil {
		return err
	}
	sensitive := []string{"log " + defaultAuditLog}
	for _, pod := range files {
		sensitive = append(sensitive, sensitiveFiles(kube.ReadPod(pod))...)
	}
	return w.Run(ctx, step.Job{Script: library + resetScript, Vars: map[string]string{
		"whole": strconv.FormatBool(w.Operation == ""), "sensitive": strings.Join(sensitive, "\n"),
	}})
}

// sensitiveFiles lists what an API server leaves on its host and kubeadm does not remove, each as
// "KIND PATH". A flag names a file of the host's only where a volume leads there.
func sensitiveFiles(api kube.Program) (lines []string) {
	for _, named := range []struct{ kind, flag string }{{"log", "audit-log-path"}, {"keys", kube.EncryptionFlag}} {
		file := api.Args.Get(named.flag)
		if _, mounted := api.Mount(file); mounted && path.IsAbs(file) && !strings.Contains(file, "\n") {
			lines = append(lines, named.kind+" "+api.OnHost(file))
		}
	}
	return lines
}
