package probe

import (
	"context"
	"maps"
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/internal/crash"
	"github.com/pawl/pawl/services/internal/remote"
)

// explainCrashes adds to the check of each failing program what its own log
// says. A healthy node costs nothing.
func (in *inspection) explainCrashes(ctx context.Context, h *events.HostObserved) {
	failing := map[string]*events.Check{"containerd": &h.Runtime, "kubelet": &h.Kubelet}
	if p := h.Plane; p != nil {
		maps.Copy(failing, map[string]*events.Check{
			"etcd": &p.Etcd, "kube-apiserver": &p.API, "kube-controller-manager": &p.ControllerManager, "kube-scheduler": &p.Scheduler,
		})
	}
	// A kubelet that answers, and is only young, has not failed.
	maps.DeleteFunc(failing, func(_ string, c *events.Check) bool { return c.OK || c.Saw == errYoungKubelet.Error() })
	if len(failing) == 0 || len(h.Traces) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	crashes, _ := crash.Explain(ctx, in.host, slices.Sorted(maps.Keys(failing))...) // without the logs, the checks still stand
	for program, c := range failing {
		if found, ok := crashes[program]; ok {
			c.Saw, c.Fix = remote.Line("the log says: "+found.Cause+" ("+c.Saw+")"), found.Fix
		}
	}
}
