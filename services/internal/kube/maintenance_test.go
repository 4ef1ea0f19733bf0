package kube

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/pawl/pawl/events"
)

func TestMaintenanceLiftsOnlyItsOwnCordon(t *testing.T) {
	for _, byHand := range []bool{false, true} {
		node := &corev1.Node{Spec: corev1.NodeSpec{Unschedulable: byHand}}
		for range 2 { // a step may be tried again
			StartMaintenance(node, events.Maintenance{Reason: "disk"})
		}
		if mark := MaintenanceOf(node); mark == nil || mark.Reason != "disk" || !node.Spec.Unschedulable || CordonedFor(node) != "" {
			t.Fatalf("in maintenance it is %+v", node)
		}
		EndMaintenance(node)
		if Uncordon(node); MaintenanceOf(node) != nil || node.Spec.Unschedulable != byHand {
			t.Errorf("cordoned by hand: %v, and afterwards it is %+v", byHand, node)
		}
	}
}

// Marks of format 1 must be read by every later release.
func TestMaintenanceMarks(t *testing.T) {
	const text = `{"node":"w1","place":"10.0.0.1:22","reason":"disk","actor":{"user":"ada","host":"desk"},"since":"2027-01-02T03:04:05Z","cordoned":true}`
	if got, want := DecodeMaintenance([]byte(text)).String(), "in maintenance since 2027-01-02 03:04, by ada@desk: disk"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if mark := DecodeMaintenance([]byte("hands off")); mark == nil || mark.Reason != "hands off" {
		t.Errorf("a mark made by hand is read as %+v", mark)
	}
}
