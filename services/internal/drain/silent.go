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
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"github.com/pawl/pawl/events"
)

// A SilentNode is one whose host does not answer pawl. If it is dead, the scheduler goes on giving it pods for
// the controller manager's grace period, which begins again whenever that restarts. Such a pod never starts.
type SilentNode struct {
	API     kubernetes.Interface
	Name    string
	Timeout time.Duration
	Say     func(string)
}

// AwaitVerdict waits until the Node takes no pods, or its kubelet has shown that it still runs them, and reports which.
func (s SilentNode) AwaitVerdict(ctx context.Context) (takesPods bool, err error) {
	var (
		first    *metav1.MicroTime
		obstacle error
	)
	look := func(ctx context.Context) error {
		node, err := s.API.CoreV1().Nodes().Get(ctx, s.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) || err == nil && isShunned(node) {
			return nil
		} else if err != nil {
			return err
		}
		lease, err := s.API.CoordinationV1().Leases(corev1.NamespaceNodeLease).Get(ctx, s.Name, metav1.GetOptions{})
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
	err = wait.PollUntilContextTimeout(ctx, restartPoll, s.Timeout, true, func(ctx context.Context) (bool, error) {
		err := look(ctx)
		if err != nil && ctx.Err() == nil {
			if obstacle == nil {
				s.Say("waiting until " + s.Name + " takes no pods, or its kubelet is heard from")
			}
			obstacle = err
		}
		return err == nil, nil
	})
	if err == nil || ctx.Err() != nil {
		return takesPods, err
	}
	return false, &events.Fault{
		Kind: events.Permanent, Message: fmt.Sprintf("%s does not answer, and after %v a restarted pod could still be sent there: %v", s.Name, s.Timeout, obstacle),
		Fix: "kubectl cordon " + s.Name + "; the same command goes on from there",
	}
}

// isShunned goes by the taints, as the scheduler does. They come a moment after the Node's conditions change.
func isShunned(node *corev1.Node) bool {
	return node.Spec.Unschedulable || slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool {
		return t.Effect == corev1.TaintEffectNoSchedule && (t.Key == corev1.TaintNodeUnreachable || t.Key == corev1.TaintNodeNotReady)
	})
}
