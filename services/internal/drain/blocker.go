package drain

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/pawl/pawl/events"
)

// maxNamedPods is how many pods a message names.
const maxNamedPods = 3

// A blocker is what a drain is waiting for, and what ends that wait.
type blocker struct{ saw, fix string }

// orphaned is how kubectl refuses a pod whose DaemonSet is gone.
var orphaned = regexp.MustCompile(`daemonsets\.apps "[^"]+" not found`)

// listBlocker returns the blocker for a failure to list the pods to evict.
func (e Eviction) listBlocker(err error) blocker {
	// Such a pod is waited for, since it is usually about to be collected.
	if orphaned.MatchString(err.Error()) {
		return blocker{err.Error(), e.barePodFix()}
	}
	return blocker{"its pods could not be listed: " + err.Error(), "bring the API back, and run the same command again"}
}

func (e Eviction) barePodFix() string {
	return fmt.Sprintf("move or delete them, or pass --waive %s:%s --reason TEXT", events.CheckBarePods, e.Node)
}

// explain names the pods that are left, each with what holds it. refusal is the
// last error of an eviction, if there was one.
func (e Eviction) explain(ctx context.Context, pods []corev1.Pod, refusal error) blocker {
	// Pods that are not terminating yet are the most likely to be blocked, so they come first.
	pods = slices.SortedStableFunc(slices.Values(pods), func(a, b corev1.Pod) int { return cmp.Compare(progress(a), progress(b)) })
	var saw, fixes []string
	for _, pod := range pods[:min(len(pods), maxNamedPods)] {
		h := e.podBlocker(ctx, pod, refusal)
		saw = append(saw, "pod "+pod.Namespace+"/"+pod.Name+h.saw)
		if !slices.Contains(fixes, h.fix) {
			fixes = append(fixes, h.fix)
		}
	}
	if more := len(pods) - len(saw); more > 0 {
		saw = append(saw, fmt.Sprintf("and %d more", more))
	}
	return blocker{strings.Join(saw, "; "), strings.Join(fixes, "; and ")}
}

func progress(pod corev1.Pod) int {
	switch {
	case pod.DeletionTimestamp == nil:
		return 0
	case len(pod.Finalizers) > 0:
		return 1
	}
	return 2
}

// podBlocker says why one pod is still there.
func (e Eviction) podBlocker(ctx context.Context, pod corev1.Pod, refusal error) blocker {
	if pod.DeletionTimestamp != nil {
		return e.terminating(pod)
	}
	waive := fmt.Sprintf("--waive %s:%s --reason TEXT", events.CheckBudget, e.Node)
	switch budgets, exhausted := e.budgetsOf(ctx, pod); {
	case len(budgets) > 1:
		return blocker{
			", under several disruption budgets (" + strings.Join(budgets, ", ") + "), and the API evicts no such pod",
			"change those budgets so that only one selects the pod, or pass " + waive,
		}
	case exhausted:
		return blocker{", held by disruption budget " + budgets[0], "make room for those pods or relax their budget, raise rollout.drainTimeout, or pass " + waive}
	case refusal != nil:
		return blocker{", whose eviction failed: " + refusal.Error(), "remove what makes the API refuse the eviction, or delete the pod yourself"}
	}
	return blocker{"", "raise rollout.drainTimeout"}
}

func (e Eviction) terminating(pod corev1.Pod) blocker {
	kubectl := "kubectl -n " + pod.Namespace
	switch {
	case len(pod.Finalizers) > 0:
		return blocker{
			", terminating and held by the finalizer " + strings.Join(pod.Finalizers, ", "),
			fmt.Sprintf(`let the controller that owns the finalizer finish; or, to skip its work: %s patch pod %s --type merge -p '{"metadata":{"finalizers":null}}'`, kubectl, pod.Name),
		}
	case time.Since(pod.DeletionTimestamp.Time) > overdueSeconds*time.Second: // the timestamp is the end of the grace period
		return blocker{
			", still terminating after its grace period",
			fmt.Sprintf("see why %s does not stop it, with journalctl -u kubelet; or, once it has stopped: %s delete pod %s --force", e.Node, kubectl, pod.Name),
		}
	}
	return blocker{", terminating within its grace period", "raise rollout.drainTimeout above the pod's terminationGracePeriodSeconds"}
}

// budgetsOf names the disruption budgets that select a pod, and reports whether one allows no eviction.
func (e Eviction) budgetsOf(ctx context.Context, pod corev1.Pod) (names []string, exhausted bool) {
	budgets, err := e.API.PolicyV1().PodDisruptionBudgets(pod.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil || slices.Contains(e.Waived, events.CheckBudget) {
		return nil, false
	}
	for _, budget := range budgets.Items {
		if selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector); err == nil && selector.Matches(labels.Set(pod.Labels)) {
			names, exhausted = append(names, budget.Name), exhausted || budget.Status.DisruptionsAllowed == 0
		}
	}
	return names, exhausted
}
