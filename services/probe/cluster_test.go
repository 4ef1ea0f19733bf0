package probe

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/internal/kube"
)

func TestAnOldWorkerIsNotTakenForAnOldControlPlane(t *testing.T) {
	node := func(name, kubelet, label string) *corev1.Node {
		var n corev1.Node
		n.Name, n.Labels, n.Status.NodeInfo.KubeletVersion = name, map[string]string{label: ""}, kubelet
		return &n
	}
	plane := desired.ControlPlaneTaint().Key
	api := fake.NewClientset(node("cp1", "v1.34.3", plane), node("cp2", "v1.34.1", plane), node("cp3", "", plane), node("w1", "v1.33.4", "worker"))
	var seen events.ClusterObserved
	if err := new(round).nodes(t.Context(), &kube.Client{Interface: api}, &seen); err != nil {
		t.Fatal(err)
	}
	if seen.Oldest.Name != "w1" || seen.OldestPlane != kube.ParseVersion("1.34.1") {
		t.Errorf("the oldest kubelet is on %s, and the control planes' is %s; want w1 and 1.34.1", seen.Oldest.Name, seen.OldestPlane)
	}
}

func TestOnlyPawlsOwnCordonsAreListed(t *testing.T) {
	node := func(name, operation string, unschedulable bool) *corev1.Node {
		var n corev1.Node
		n.Name, n.Annotations, n.Spec.Unschedulable = name, map[string]string{"pawl/cordoned-for": operation}, unschedulable
		return &n
	}
	api := fake.NewClientset(node("drained", "remove", true), node("cordoned-by-hand", "", true), node("uncordoned-by-hand", "remove", false))
	var seen events.ClusterObserved
	if err := new(round).nodes(t.Context(), &kube.Client{Interface: api}, &seen); err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(seen.Cordoned, []string{"drained"}) {
		t.Errorf("the cordoned Nodes are %q, want drained alone", seen.Cordoned)
	}
}
