package kubeadm

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/kube"
)

// Label gives a Node what kubeadm gave it, and the manifest's labels and taints. A kubelet
// may not set some labels on itself, roles among them, so the API is used for all.
func Label(ctx context.Context, w *step.Work) error {
	files, err := w.Read(ctx, w.Target, kube.RegistrationFiles...)
	if err != nil {
		return err
	}
	return editNode(ctx, w, func(node *corev1.Node) bool {
		return len(kube.Reregister(node, w.Target.Role, files))+len(kube.Relabel(node, w.Target.Host)) > 0
	})
}

// reregister gives a Node what kubeadm needs in order to upgrade it.
func reregister(ctx context.Context, w *step.Work, api *kube.Client) error {
	files, err := w.Read(ctx, w.Target, kube.RegistrationFiles...)
	if err != nil {
		return err
	}
	return w.Retry(ctx, func(ctx context.Context) error {
		return api.EditNode(ctx, w.Target.Host.Name, func(node *corev1.Node) bool { return len(kube.Reregister(node, w.Target.Role, files)) > 0 })
	})
}

func editNode(ctx context.Context, w *step.Work, edit func(*corev1.Node) bool) error {
	plane, err := w.OpenPlane(ctx, w.Via)
	if err != nil {
		return err
	}
	defer plane.API.Close()
	return w.Retry(ctx, func(ctx context.Context) error { return plane.API.EditNode(ctx, w.Target.Host.Name, edit) })
}
