package kube

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pawl/pawl/events"
)

// cordonedFor tells pawl's own cordon from an operator's, even to a run that has no log.
const cordonedFor = "pawl/cordoned-for"

// Cordon makes a Node unschedulable for an operation. One that already is stays its operator's.
func Cordon(node *corev1.Node, operation events.Step) (changed bool) {
	if node.Spec.Unschedulable {
		return false
	}
	node.Spec.Unschedulable, node.Annotations = true, with(node.Annotations, cordonedFor, string(operation))
	return true
}

// Uncordon undoes [Cordon], and nobody else's.
func Uncordon(node *corev1.Node) (changed bool) {
	if CordonedFor(node) == "" {
		return false
	}
	node.Spec.Unschedulable = false
	delete(node.Annotations, cordonedFor)
	return true
}

// CordonedFor is the operation for which pawl cordoned a Node, if it did.
func CordonedFor(node *corev1.Node) events.Step { return events.Step(node.Annotations[cordonedFor]) }

// EditNode stores what edit does to a Node. It fails if the Node changed meanwhile.
func (c *Client) EditNode(ctx context.Context, name string, edit func(*corev1.Node) (changed bool)) error {
	node, err := c.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
	if err == nil && edit(node) {
		_, err = c.CoreV1().Nodes().Update(ctx, node, metav1.UpdateOptions{FieldManager: FieldManager})
	}
	if err != nil {
		return fmt.Errorf("updating Node %s: %w", name, err)
	}
	return nil
}

// InternalIP is a Node's first private address, if it has posted one.
func InternalIP(node *corev1.Node) string {
	for _, a := range node.Status.Addresses {
		if a.Type == corev1.NodeInternalIP {
			return a.Address
		}
	}
	return ""
}

// ReadyCondition is a Node's, which has no status if it has not been posted.
func ReadyCondition(node *corev1.Node) corev1.NodeCondition {
	for _, c := range node.Status.Conditions {
		if c.Type == corev1.NodeReady {
			return c
		}
	}
	return corev1.NodeCondition{}
}
