package kubeadm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/kubectl/pkg/drain"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/kube"
)

const (
	// drainPace is how often a refused eviction is tried again, and the wait described.
	drainPace = 2 * time.Second
	// ownerEvery is how often a drain makes sure that its run still has the hosts.
	ownerEvery     = 10 * time.Second
	overdueSeconds = 30
	// maxNamedPods is how many pods a message names.
	maxNamedPods = 3
)

// Drain cordons a node and evicts its pods. If that fails the node is as yet
// unchanged, so it is left as schedulable as it was.
func Drain(ctx context.Context, w *step.Work) error {
	plane, err := w.Enter(ctx, w.Via)
	if err != nil {
		return err
	}
	defer plane.API.Close()
	d := drainer{w, plane, plane.API, w.Target.Host.Name}
	err = w.Retry(ctx, func(ctx context.Context) error {
		if d.pointless(ctx) {
			return nil
		}
		return d.api.EditNode(ctx, d.node, func(node *corev1.Node) bool { return kube.Cordon(node, w.Operation) })
	})
	if err == nil {
		err = d.evict(ctx)
	}
	if err != nil && ctx.Err() == nil {
		undo := w.Retry(ctx, func(ctx context.Context) error {
			// The cordon may by now be that of a run which is changing the node.
			if err := w.StillOwner(ctx, plane); err != nil {
				return err
			}
			return d.api.EditNode(ctx, d.node, kube.Uncordon)
		})
		if undo != nil {
			return fmt.Errorf("%w; and it is still cordoned: %s", err, undo.Error())
		}
	}
	return err
}

type drainer struct {
	*step.Work
	plane *step.Plane
	api   *kube.Client
	node  string
}

func (d drainer) helper(ctx context.Context) *drain.Helper {
	helper := &drain.Helper{
		Ctx:                  ctx,
		Client:               d.api,
		GracePeriodSeconds:   -1, // each pod's own
		IgnoreAllDaemonSets:  true,
		DeleteEmptyDirData:   true,
		Force:                slices.Contains(d.Waived, events.CheckBarePods),
		DisableEviction:      slices.Contains(d.Waived, events.CheckBudget),
		EvictErrorRetryDelay: drainPace,
		Out:                  io.Discard,
		ErrOut:               io.Discard,
	}
	if d.Operation == events.Remove {
		// Past their grace period, pods that a broken runtime cannot stop go with the reset.
		helper.SkipWaitForDeleteTimeoutSeconds = overdueSeconds
	}
	return helper
}

// pointless tells that a node being removed is gone, another host's, or has no
// kubelet to stop its pods. Deleting its Node frees them.
func (d drainer) pointless(ctx context.Context) bool {
	if d.Operation != events.Remove {
		return false
	}
	node, err := d.api.CoreV1().Nodes().Get(ctx, d.node, metav1.GetOptions{})
	if err != nil {
		return apierrors.IsNotFound(err)
	}
	return !isAt(node, d.Target.Host.PrivateAddress) || kube.ReadyCondition(node).Status == corev1.ConditionUnknown
}

func (d drainer) evict(parent context.Context) error {
	timeout := d.Manifest.Rollout.DrainTimeout
	ctx, cancel := context.WithTimeout(parent, time.Duration(timeout))
	defer cancel()
	ticker := time.NewTicker(drainPace)
	defer ticker.Stop()

	var attempt chan error
	holdup := "no pod has been looked at yet"
	for owned := time.Now(); !d.pointless(ctx); {
		if time.Since(owned) > ownerEvery {
			if err := d.StillOwner(ctx, d.plane); errors.As(err, new(*events.Fault)) {
				return err
			}
			owned = time.Now()
		}
		pods, refusals := d.helper(ctx).GetPodsForDeletion(d.node)
		switch refused := errors.Join(refusals...); {
		case refused != nil && pods != nil && strings.Contains(refused.Error(), "no controller"):
			return &events.Fault{
				Kind:    events.Permanent,
				Message: "it has pods that nothing would make again: " + refused.Error()[strings.LastIndex(refused.Error(), ": ")+2:],
				Fix:     fmt.Sprintf("move or delete them, or pass --waive %s:%s --reason TEXT", events.CheckBarePods, d.node),
			}
		case refused != nil:
			if ctx.Err() == nil {
				holdup = refused.Error()
			}
		case len(pods.Pods()) == 0:
			return nil
		case attempt == nil:
			attempt = make(chan error, 1)
			go func(done chan<- error) { done <- d.helper(ctx).DeleteOrEvictPods(pods.Pods()) }(attempt)
		default:
			if now := d.describe(ctx, pods.Pods()); now != holdup && ctx.Err() == nil {
				holdup = now
				d.Say("waiting for " + holdup)
			}
		}

		select {
		case err := <-attempt:
			if attempt = nil; err != nil && ctx.Err() == nil {
				holdup = err.Error()
				<-ticker.C
			}
		case <-ticker.C:
		case <-ctx.Done():
		}
		if ctx.Err() != nil {
			return errors.Join(parent.Err(), &events.Fault{
				Kind:    events.Permanent,
				Message: fmt.Sprintf("it was not drained within %v: %s", timeout, holdup),
				Fix: fmt.Sprintf("make room for those pods or relax their budget, raise rollout.drainTimeout, or pass --waive %s:%s --reason TEXT",
					events.CheckBudget, d.node),
			})
		}
	}
	return nil
}

// describe names the pods that are left, each with the budget that holds it.
func (d drainer) describe(ctx context.Context, pods []corev1.Pod) string {
	// Those that are not yet on their way out are the ones held.
	slices.SortStableFunc(pods, func(a, b corev1.Pod) int { return leaving(a) - leaving(b) })
	var names []string
	for _, pod := range pods[:min(len(pods), maxNamedPods)] {
		name := "pod " + pod.Namespace + "/" + pod.Name
		if budget := d.budgetOf(ctx, pod); budget != "" {
			name += ", held by disruption budget " + budget
		}
		names = append(names, name)
	}
	if more := len(pods) - len(names); more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(names, "; ")
}

func leaving(pod corev1.Pod) int {
	if pod.DeletionTimestamp != nil {
		return 1
	}
	return 0
}

func (d drainer) budgetOf(ctx context.Context, pod corev1.Pod) string {
	budgets, err := d.api.PolicyV1().PodDisruptionBudgets(pod.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil || pod.DeletionTimestamp != nil {
		return ""
	}
	for _, budget := range budgets.Items {
		selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
		if err == nil && budget.Status.DisruptionsAllowed == 0 && selector.Matches(labels.Set(pod.Labels)) {
			return budget.Name
		}
	}
	return ""
}
