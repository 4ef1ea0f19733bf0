package kubeadm

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/executor/internal/step"
)

// Remove deletes a Node and the record of its SSH key, which is the last step in its removal. It needs no host.
func Remove(ctx context.Context, w *step.Work) error {
	plane, err := w.OpenPlane(ctx, w.Via)
	if err != nil {
		return err
	}
	defer plane.API.Close()
	return w.Retry(ctx, func(ctx context.Context) error {
		if err := plane.API.ForgetHostKeys(ctx, w.Target.Host.Name); err != nil {
			return err
		}
		return deleteNode(ctx, plane, w.Target)
	})
}

// deleteNode deletes the Node of the target's name, unless it is another host's.
func deleteNode(ctx context.Context, plane *step.Plane, t *events.Target) error {
	nodes := plane.API.CoreV1().Nodes()
	node, err := nodes.Get(ctx, t.Host.Name, metav1.GetOptions{})
	if err == nil && hasAddress(node, t.Host.PrivateAddress) {
		err = nodes.Delete(ctx, node.Name, *metav1.NewPreconditionDeleteOptions(string(node.UID)))
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("deleting Node %s: %w", t.Host.Name, err)
	}
	return nil
}

// hasAddress reports whether a Node has the address. It is also true for a Node whose kubelet
// never posted any.
func hasAddress(node *corev1.Node, ip string) bool {
	addresses := node.Status.Addresses
	return len(addresses) == 0 || slices.ContainsFunc(addresses, func(a corev1.NodeAddress) bool { return a.Address == ip })
}
