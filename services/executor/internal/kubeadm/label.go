package kubeadm

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/kube"
)

// Label gives a Node the manifest's labels and taints. A kubelet may not set
// some labels on itself, roles among them, so the API is used for all.
func Label(ctx context.Context, w *step.Work) error {
	plane, err := w.Enter(ctx, w.Via)
	if err != nil {
		return err
	}
	defer plane.API.Close()
	nodes := plane.API.CoreV1().Nodes()
	return w.Retry(ctx, func(ctx context.Context) error {
		node, err := nodes.Get(ctx, w.Target.Host.Name, metav1.GetOptions{})
		if err == nil && len(kube.Relabel(node, w.Target.Host)) > 0 {
			_, err = nodes.Update(ctx, node, metav1.UpdateOptions{FieldManager: kube.FieldManager})
		}
		if err != nil {
			return fmt.Errorf("updating Node %s: %w", w.Target.Host.Name, err)
		}
		return nil
	})
}
