package kube

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	cloudapi "k8s.io/cloud-provider/api"

	"github.com/pawl/pawl/events"
)

// cordonedFor distinguishes pawl's cordon from an operator's, even for a run that has no log.
const cordonedFor = "pawl/cordoned-for"

// Cordon makes a Node unschedulable for an operation. If it already is, the cordon
// stays the operator's.
func Cordon(node *corev1.Node, operation events.Step) (changed bool) {
	if node.Spec.Unschedulable {
		return false
	}
	node.Spec.Unschedulable, node.Annotations = true, with(node.Annotations, cordonedFor, string(operation))
	return true
}

// Uncordon undoes [Cordon], and leaves anyone else's cordon alone.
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

// retainted distinguishes an uninitialized taint that pawl added from a kubelet's, even for a
// run that has no log.
const retainted = "pawl/retainted"

func isUninitializedTaint(t corev1.Taint) bool { return t.Key == cloudapi.TaintExternalCloudProvider }

// Uninitialized reports whether a Node has the taint that asks the cloud controller to initialize it.
func Uninitialized(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Spec.Taints, isUninitializedTaint)
}

// HasTopology reports whether a Node has a region or a zone, as the cloud controller gives it.
func HasTopology(node *corev1.Node) bool {
	return node.Labels[corev1.LabelTopologyRegion] != "" || node.Labels[corev1.LabelTopologyZone] != ""
}

// Retaint makes the cloud controller initialize a Node again. A taint that is already there is
// not marked as pawl's.
func Retaint(node *corev1.Node) (changed bool) {
	if Uninitialized(node) {
		return false
	}
	node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: cloudapi.TaintExternalCloudProvider, Value: "true", Effect: corev1.TaintEffectNoSchedule})
	node.Annotations = with(node.Annotations, retainted, "true")
	return true
}

// Retainted reports whether [Retaint] has not been followed by [Untaint].
func Retainted(node *corev1.Node) bool { return node.Annotations[retainted] != "" }

// Untaint takes off the taint that calls the cloud controller, and pawl's note of it.
func Untaint(node *corev1.Node) (changed bool) {
	changed = Uninitialized(node) || Retainted(node)
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, isUninitializedTaint)
	delete(node.Annotations, retainted)
	return changed
}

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

// InternalIP is the address that a Node's kubelet has taken, if it has posted one.
func InternalIP(node *corev1.Node) string {
	// Under a cloud controller the status has the cloud's addresses, which may call that one external.
	if given, _, _ := strings.Cut(node.Annotations[cloudapi.AnnotationAlphaProvidedIPAddr], ","); given != "" {
		return given
	}
	for _, a := range node.Status.Addresses {
		if a.Type == corev1.NodeInternalIP {
			return a.Address
		}
	}
	return ""
}

// ReadyCondition returns a Node's Ready condition. Its status is empty if none has been posted.
func ReadyCondition(node *corev1.Node) corev1.NodeCondition {
	for _, c := range node.Status.Conditions {
		if c.Type == corev1.NodeReady {
			return c
		}
	}
	return corev1.NodeCondition{}
}
