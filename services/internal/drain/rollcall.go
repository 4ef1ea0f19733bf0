package drain

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes"

	"github.com/pawl/pawl/events"
)

// A RollCall comes before pods are restarted. The scheduler goes on giving pods to a dead Node for the controller
// manager's grace period, which begins again whenever that restarts. Such a pod never starts.
type RollCall struct {
	API kubernetes.Interface
	// Keys are the rotation's, and LeftBehind the Nodes that it goes on without.
	Keys       events.Keys
	LeftBehind []string
	// Timeout is for each Node that is in doubt.
	Timeout time.Duration
	Say     func(string)
}

// leaseOverdue is twice the time in which a kubelet renews its Lease. A host whose clock is behind costs only a wait for the next renewal.
const leaseOverdue = 20 * time.Second

// Run waits until each Node that is in doubt takes no pods, or has shown that it runs them. It returns those that take none.
func (r RollCall) Run(ctx context.Context) (down []string, _ error) {
	leases, err := r.API.CoordinationV1().Leases(corev1.NamespaceNodeLease).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, &events.Fault{Kind: events.Transient, Message: "listing the Leases of the Nodes: " + err.Error(), Fix: "see pawl status"}
	}
	inDoubt := sets.New(r.LeftBehind...)
	for _, lease := range leases.Items {
		if renewed := lease.Spec.RenewTime; renewed != nil && time.Since(renewed.Time) > leaseOverdue {
			inDoubt.Insert(lease.Name)
		}
	}
	for _, name := range sets.List(inDoubt) {
		takesPods, err := r.awaitVerdict(ctx, name)
		switch {
		case err != nil:
			return nil, err
		case !takesPods:
			down = append(down, name)
		case r.Keys == events.KeysCA && slices.Contains(r.LeftBehind, name):
			return nil, needsCordon(name, "a restarted pod could be sent there, and be cut off with it by the last pass")
		}
	}
	return down, nil
}

func (r RollCall) awaitVerdict(ctx context.Context, name string) (takesPods bool, err error) {
	var first *metav1.MicroTime
	look := func(ctx context.Context) error {
		node, err := r.API.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) || err == nil && isShunned(node) {
			return nil
		} else if err != nil {
			return err
		}
		lease, err := r.API.CoordinationV1().Leases(corev1.NamespaceNodeLease).Get(ctx, name, metav1.GetOptions{})
		switch {
		case err != nil:
			return err
		case first == nil:
			first = lease.Spec.RenewTime
		case !first.Equal(lease.Spec.RenewTime): // the time is by the host's clock, so only a change counts
			takesPods = true
			return nil
		}
		return errors.New("its kubelet does not renew its Lease")
	}
	obstacle, err := keepTrying(ctx, r.Timeout, look, func(_ error, isFirst bool) {
		if isFirst {
			r.Say("waiting until " + name + " takes no pods, or its kubelet is heard from")
		}
	})
	if err == nil || ctx.Err() != nil {
		return takesPods, err
	}
	return false, needsCordon(name, fmt.Sprintf("after %v a restarted pod could still be sent there: %v", r.Timeout, obstacle))
}

func needsCordon(name, why string) error {
	return &events.Fault{Kind: events.Permanent, Message: name + " is silent, and " + why, Fix: "kubectl cordon " + name + "; the same command goes on from there"}
}

// isShunned goes by the taints, as the scheduler does. They come a moment after the Node's conditions change.
func isShunned(node *corev1.Node) bool {
	return node.Spec.Unschedulable || slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool {
		return t.Effect == corev1.TaintEffectNoSchedule && (t.Key == corev1.TaintNodeUnreachable || t.Key == corev1.TaintNodeNotReady)
	})
}
