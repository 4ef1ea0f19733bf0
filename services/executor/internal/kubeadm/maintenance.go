package kubeadm

import (
	"context"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/kube"
)

// The Node is changed first in both. Its mark is the one that shows while the host is off.
const (
	startMaintenanceScript = `put "$home/maintenance" <"$files/mark"; ! grep -qs ^start-maintenance "$home/operation" || rm "$home/operation"; sync "$home"`
	endMaintenanceScript   = `rm -f "$home/maintenance"; sync "$home"`
	// The mark of a change that was cut short before the maintenance is still needed.
	beginTurnScript = `[[ -s $home/operation ]] || operate end-maintenance changed; `
)

// StartMaintenance marks a drained node.
func StartMaintenance(ctx context.Context, w *step.Work) error {
	mark := *w.Maintenance
	err := editNode(ctx, w, func(node *corev1.Node) bool {
		mark = kube.StartMaintenance(node, mark)
		return true
	})
	if err != nil || w.Lost {
		return err
	}
	text, _ := json.Marshal(mark) // plain data
	return w.Run(ctx, step.Job{Script: startMaintenanceScript, Files: map[string][]byte{"mark": text}})
}

// EndMaintenance takes the marks off, and leaves a member in a turn that returns it to service.
func EndMaintenance(ctx context.Context, w *step.Work) error {
	plane, err := w.OpenPlane(ctx, w.Via)
	if err != nil {
		return err
	}
	defer plane.API.Close()
	err = w.Retry(ctx, func(ctx context.Context) error {
		if err := plane.API.EditNode(ctx, w.Target.Host.Name, kube.EndMaintenance); !apierrors.IsNotFound(err) {
			return err
		}
		return nil // only its host has the mark
	})
	if err != nil {
		return err
	}
	script := endMaintenanceScript
	if w.Operation != "" {
		script = beginTurnScript + script
	}
	return w.Run(ctx, step.Job{Script: script})
}
