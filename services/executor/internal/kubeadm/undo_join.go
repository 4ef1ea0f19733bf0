package kubeadm

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/etcd"
)

//go:embed undo_join.sh
var undoJoinScript string

// UndoJoin takes back a join that did not complete, or that of a host that has
// since been wiped. The host keeps its data until etcd has let go of it.
func UndoJoin(ctx context.Context, w *step.Work) error {
	plane, err := w.Enter(ctx, w.Via, etcd.Credentials()...)
	if err != nil {
		return err
	}
	defer plane.API.Close()
	if err := w.Retry(ctx, func(ctx context.Context) error { return removeMember(ctx, plane, w.Target.Host.PrivateAddress) }); err != nil {
		return err
	}
	if err := w.Run(ctx, step.Job{Script: library + undoJoinScript}); err != nil {
		return err
	}
	return w.Retry(ctx, func(ctx context.Context) error { return deleteNode(ctx, plane, w.Target) })
}

// removeMember returns nil once a survivor lists no member at the address.
func removeMember(ctx context.Context, survivor *step.Plane, ip string) error {
	client, err := etcd.Open(ctx, survivor.Host, survivor.Files)
	if err != nil {
		return err
	}
	defer client.Close()
	there := func() ([]events.Member, error) {
		members, _, err := client.Members(ctx)
		return slices.DeleteFunc(members, func(m events.Member) bool { return m.IP != ip }), err
	}
	members, err := there()
	switch {
	case err != nil || len(members) == 0:
		return err
	case len(members) > 1:
		return &events.Fault{
			Kind:    events.Permanent,
			Message: fmt.Sprintf("etcd has %d members at %s", len(members), ip),
			Fix:     "remove the right one with etcdctl",
		}
	}
	if err := client.Remove(ctx, members[0]); err != nil {
		return err
	}
	if members, err = there(); err == nil && len(members) > 0 {
		return errors.New("etcd still lists the member")
	}
	return err
}

// deleteNode deletes the Node of the target's name, unless it is another host's.
func deleteNode(ctx context.Context, plane *step.Plane, t *events.Target) error {
	nodes := plane.API.CoreV1().Nodes()
	node, err := nodes.Get(ctx, t.Host.Name, metav1.GetOptions{})
	if err == nil && isAt(node, t.Host.PrivateAddress) {
		err = nodes.Delete(ctx, node.Name, *metav1.NewPreconditionDeleteOptions(string(node.UID)))
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("deleting Node %s: %w", t.Host.Name, err)
	}
	return nil
}

// isAt also holds for a Node whose kubelet never got as far as posting addresses.
func isAt(node *corev1.Node, ip string) bool {
	addresses := node.Status.Addresses
	return len(addresses) == 0 || slices.ContainsFunc(addresses, func(a corev1.NodeAddress) bool { return a.Address == ip })
}
