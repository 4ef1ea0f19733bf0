package kubeadm

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/scripted"
)

// heldDrain is the drain of w1 for a reboot. A budget holds its pod, db.
func heldDrain(t *testing.T) (*scripted.Cluster, *step.Work) {
	t.Helper()
	c, w := liveWork(t)
	w.Operation = events.Reboot
	c.Schedule("db", "w1", "StatefulSet")
	c.SetBudget("db", 0)
	return c, w
}

func wantLeft(t *testing.T, c *scripted.Cluster, cordoned bool, pods ...string) {
	t.Helper()
	if got := c.Node("w1").Spec.Unschedulable; got != cordoned || !slices.Equal(c.Pods(), pods) {
		t.Errorf("cordoned is %v and the pods are %v, want %v and %v", got, c.Pods(), cordoned, pods)
	}
}

func wantRefusal(t *testing.T, err error, message, fix string) {
	t.Helper()
	fault, ok := errors.AsType[*events.Fault](err)
	if !ok || fault.Kind != events.Permanent || !strings.Contains(fault.Message, message) || !strings.Contains(fault.Fix, fix) {
		t.Errorf("got %v (%#v), want a permanent fault that says %q and %q", err, fault, message, fix)
	}
}

func TestDrainNamesTheBudgetThatItWaitsFor(t *testing.T) {
	c, w := heldDrain(t)
	c.Schedule("agent", "w1", "DaemonSet")
	c.Schedule("neighbour", "cp1", "ReplicaSet")
	c.SetBudget("neighbour", 0)
	var said []string
	w.Say = func(news string) {
		said = append(said, news)
		c.SetBudget("db", 1)
	}

	check(t, Drain(t.Context(), w))
	if want := "waiting for pod default/db, held by disruption budget db-budget"; !slices.Contains(said, want) {
		t.Errorf("it said %q, want %q", said, want)
	}
	wantLeft(t, c, true, "agent", "neighbour")
}

func TestADrainThatTimesOutLeavesTheCordonAsItWas(t *testing.T) {
	for name, cordoned := range map[string]bool{"schedulable": false, "cordoned by its operator": true} {
		t.Run(name, func(t *testing.T) {
			c, w := heldDrain(t)
			c.EditNode("w1", func(n *corev1.Node) { n.Spec.Unschedulable = cordoned })
			w.Manifest.Rollout.DrainTimeout = desired.Duration(100 * time.Millisecond)

			wantRefusal(t, Drain(t.Context(), w), "not drained within 100ms", "--waive budget:w1")
			wantLeft(t, c, cordoned, "db")
		})
	}
}

func TestADrainThatIsCutKeepsItsCordonForTheNextRun(t *testing.T) {
	c, w := heldDrain(t)
	ctx, cut := context.WithCancel(t.Context())
	defer cut()
	w.Say = func(string) { cut() }

	if err := Drain(ctx, w); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the context's error", err)
	}
	if got := kube.CordonedFor(new(c.Node("w1"))); got != events.Reboot {
		t.Errorf("w1 is cordoned for %q", got)
	}
}

func TestADisplacedDrainLeavesTheCordonToItsNewOwner(t *testing.T) {
	c, w := heldDrain(t)
	w.Say = func(string) {
		w.Owner.Run = "displaced"
		c.Schedule("bare", "w1", "") // which ends the drain
	}

	wantRefusal(t, Drain(t.Context(), w), "nothing would make again", "bare-pods")
	wantLeft(t, c, true, "bare", "db")
}

func TestABarePodRefusesTheDrainBeforeAnyEviction(t *testing.T) {
	c, w := liveWork(t)
	w.Operation = events.Reboot
	c.Schedule("debug", "w1", "")
	c.Schedule("web", "w1", "ReplicaSet")

	wantRefusal(t, Drain(t.Context(), w), "make again: default/debug", "--waive bare-pods:w1")
	wantLeft(t, c, false, "debug", "web")
}

func TestWaiversLetADrainPass(t *testing.T) {
	c, w := heldDrain(t)
	c.Schedule("debug", "w1", "")
	w.Waived = []string{events.CheckBudget, events.CheckBarePods}

	check(t, Drain(t.Context(), w))
	wantLeft(t, c, true)
}

func TestARemovalWaitsForNoPodThatItCannotStop(t *testing.T) {
	for name, edit := range map[string]func(*corev1.Node){
		"a dead node":    func(n *corev1.Node) { n.Status.Conditions[0].Status = corev1.ConditionUnknown },
		"another host's": func(n *corev1.Node) { n.Status.Addresses[0].Address = "10.0.0.99" },
	} {
		t.Run(name, func(t *testing.T) {
			c, w := heldDrain(t)
			w.Operation = events.Remove
			c.EditNode("w1", edit)

			check(t, Drain(t.Context(), w))
			wantLeft(t, c, false, "db")
		})
	}
}
