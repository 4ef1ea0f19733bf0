package kubeadm

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/scripted"
)

const serverID = "hcloud://7"

// identification is the step on a w1 that registered with no cloud flags.
type identification struct {
	*testing.T
	cluster *scripted.Cluster
	work    *step.Work
}

func newIdentification(t *testing.T) identification {
	t.Helper()
	c, w := liveWork(t)
	w.ID, w.Step, w.ProviderID, w.Timeout = "1", events.Identify, serverID, time.Minute
	w.MachineID, w.CA = c.Host("w1").Proof()
	return identification{t, c, w}
}

// whenWaiting acts as the step says that it waits for the controller.
func (i identification) whenWaiting(act func(*corev1.Node)) {
	i.work.Say = func(news string) {
		if strings.Contains(news, "waiting for the cloud controller") {
			i.cluster.EditNode("w1", act)
		}
	}
}

// controller does as the real one: it finds only a Node with the server's ID.
func controller(node *corev1.Node) {
	if node.Spec.ProviderID == serverID && kube.Uninitialized(node) {
		node.Spec.Taints, node.Labels = nil, map[string]string{corev1.LabelTopologyZone: "fsn1-dc14"}
	}
}

// taintedByKubelet gives a Node the taint, without pawl's note.
func taintedByKubelet(node *corev1.Node) {
	kube.Retaint(node)
	node.Annotations = nil
}

func (i identification) leaves(id string, tainted bool, mark string) {
	i.Helper()
	node := i.cluster.Node("w1")
	if node.Spec.ProviderID != id || kube.Uninitialized(&node) != tainted || kube.Retainted(&node) {
		i.Errorf("the Node is left with %+v and %v", node.Spec, node.Annotations)
	}
	if got := i.cluster.Host("w1").Operation(); got != mark {
		i.Errorf("the host is marked %q, want %q", got, mark)
	}
}

func TestIdentifyCallsTheController(t *testing.T) {
	for name, registered := range map[string]func(*corev1.Node){
		"with no flag":           func(*corev1.Node) {},
		"under another name":     taintedByKubelet,
		"with an ID and no zone": func(node *corev1.Node) { node.Spec.ProviderID = serverID },
	} {
		t.Run(name, func(t *testing.T) {
			i := newIdentification(t)
			i.cluster.EditNode("w1", registered)
			i.whenWaiting(controller)
			check(t, Identify(t.Context(), i.work))
			i.leaves(serverID, false, "identify changed "+serverID)
		})
	}
}

func TestIdentifyDoesNotTaintANodeThatIsComplete(t *testing.T) {
	i := newIdentification(t)
	i.cluster.EditNode("w1", func(node *corev1.Node) {
		node.Spec.ProviderID, node.Labels = serverID, map[string]string{corev1.LabelTopologyRegion: "fsn1"}
	})
	i.whenWaiting(func(*corev1.Node) { t.Error("it waits") })
	i.work.Timeout = time.Millisecond
	check(t, Identify(t.Context(), i.work))
	i.leaves(serverID, false, "identify changed "+serverID)
}

func TestIdentifyTakesOffOnlyItsOwnTaintAtTheTimeout(t *testing.T) {
	for name, kubelets := range map[string]bool{"its own": false, "the kubelet's": true} {
		t.Run(name, func(t *testing.T) {
			i := newIdentification(t)
			if kubelets {
				i.cluster.EditNode("w1", taintedByKubelet)
			}
			i.work.Timeout = time.Millisecond
			wantRefusal(t, Identify(t.Context(), i.work), "no cloud controller initialized its Node within 1ms", serverID)
			i.leaves(serverID, kubelets, "identify begun "+serverID)
		})
	}
}

func TestIdentifyWantsARegionOrZone(t *testing.T) {
	i := newIdentification(t)
	i.whenWaiting(func(node *corev1.Node) { node.Spec.Taints = nil })
	wantRefusal(t, Identify(t.Context(), i.work), "neither a region nor a zone", "controller's log")
	i.leaves(serverID, false, "identify begun "+serverID)
}

func TestIdentifyRefusesAnotherServersNode(t *testing.T) {
	i := newIdentification(t)
	i.cluster.EditNode("w1", func(node *corev1.Node) { node.Spec.ProviderID = "hcloud://8" })
	wantRefusal(t, Identify(t.Context(), i.work), "hcloud://8", "--replace w1")
	i.leaves("hcloud://8", false, "")
}

func TestIdentifyExemptsAHostOutsideTheCloud(t *testing.T) {
	i := newIdentification(t)
	i.cluster.EditNode("w1", taintedByKubelet)
	i.work.ProviderID, i.work.Target.Host.OutsideCloud = "pawl://w1", true
	check(t, Identify(t.Context(), i.work))
	i.leaves("pawl://w1", false, "identify changed pawl://w1")
}

func TestIdentifyThatWasCutOwnsItsTaintStill(t *testing.T) {
	i := newIdentification(t)
	ctx, cut := context.WithCancel(t.Context())
	i.whenWaiting(func(*corev1.Node) { cut() })
	if err := Identify(ctx, i.work); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	if node := i.cluster.Node("w1"); !kube.Uninitialized(&node) || !kube.Retainted(&node) {
		t.Fatalf("it was cut with %+v and %v", node.Spec, node.Annotations)
	}
	if fault, ok := errors.AsType[*events.Fault](step.Attach(t.Context(), i.work)); !ok || fault.Kind != events.Uncertain {
		t.Fatalf("attaching gave %v, though only the job was done", fault)
	}

	i.work.ID, i.work.Timeout = "2", time.Millisecond
	wantRefusal(t, Identify(t.Context(), i.work), "no cloud controller", serverID)
	i.leaves(serverID, false, "identify begun "+serverID)
}
