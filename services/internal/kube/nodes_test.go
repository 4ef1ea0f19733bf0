package kube

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/pawl/pawl/events"
)

func TestACordonIsMadeAndTakenBackOnce(t *testing.T) {
	node := &corev1.Node{}
	if !Cordon(node, events.Reboot) || Cordon(node, events.Remove) || !node.Spec.Unschedulable || CordonedFor(node) != events.Reboot {
		t.Fatalf("after two cordons: %+v, %v", node.Spec, node.Annotations)
	}
	if !Uncordon(node) || Uncordon(node) || node.Spec.Unschedulable || len(node.Annotations) > 0 {
		t.Errorf("after two uncordons: %+v, %v", node.Spec, node.Annotations)
	}
}

func TestAnOperatorsCordonStays(t *testing.T) {
	node := &corev1.Node{Spec: corev1.NodeSpec{Unschedulable: true}}
	if Cordon(node, events.Reboot) || Uncordon(node) || !node.Spec.Unschedulable {
		t.Errorf("it became %+v, %v", node.Spec, node.Annotations)
	}
}

func TestACordonThatWasLiftedByHandLeavesNoMark(t *testing.T) {
	node := &corev1.Node{}
	Cordon(node, events.Reboot)
	node.Spec.Unschedulable = false
	if !Uncordon(node) || CordonedFor(node) != "" {
		t.Errorf("it still has %v", node.Annotations)
	}
}
