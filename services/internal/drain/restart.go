package drain

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes"
	"k8s.io/kubectl/pkg/util/podutils"

	"github.com/pawl/pawl/events"
)

// A Restart replaces the pods of one Node that may hold an old key.
type Restart struct {
	Retirement
	API  kubernetes.Interface
	Node string
	// Timeout is for each pod, from its eviction until its successor is ready.
	Timeout time.Duration
	// Wanted is called before each pod, and ends the restart if it fails.
	Wanted func(context.Context) error
	Say    func(string)
}

// Run evicts them one at a time, so that disruption budgets hold and a pod that does not come back stops it.
func (r Restart) Run(ctx context.Context) error {
	if slices.Contains(r.LeftBehind, r.Node) {
		return nil // it would stop no pod, as the next survey will say
	}
	pods, err := r.API.CoreV1().Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{FieldSelector: r.onNode()})
	if err != nil {
		return &events.Fault{Kind: events.Transient, Message: "listing the pods of " + r.Node + ": " + err.Error(), Fix: "see pawl status"}
	}
	for _, pod := range pods.Items {
		if !r.isHeldBy(&pod) || !r.mayRestart(&pod) {
			continue
		}
		if err := r.Wanted(ctx); err != nil {
			return err
		}
		if err := r.replace(ctx, &pod); err != nil {
			return err
		}
	}
	return nil
}

func (r Restart) onNode() string {
	return fields.OneTermEqualSelector("spec.nodeName", r.Node).String()
}

var errNoSuccessor = errors.New("no successor is ready")

func (r Restart) replace(ctx context.Context, pod *corev1.Pod) error {
	name, wanted := pod.Namespace+"/"+pod.Name, -1
	// A pod on a dead Node is called ready for a while, and no successor could make up for it when that ends.
	// One that becomes ready there later shows that the Node is back.
	doubtful := sets.New[types.UID]()
	r.Say("restarting " + name)
	eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}, DeleteOptions: metav1.NewPreconditionDeleteOptions(string(pod.UID))}
	advance := func(ctx context.Context) error {
		siblings, present, err := r.siblings(ctx, pod)
		ready := 0
		for _, other := range siblings {
			if wanted < 0 && slices.Contains(r.LeftBehind, other.Spec.NodeName) {
				doubtful.Insert(other.UID)
			} else if !doubtful.Has(other.UID) {
				ready++
			}
		}
		switch {
		case err != nil:
			return err
		case !present && ready < wanted:
			return errNoSuccessor
		case !present:
			return nil
		case wanted < 0:
			wanted = ready
		}
		if err := r.API.PolicyV1().Evictions(pod.Namespace).Evict(ctx, eviction); err != nil && !apierrors.IsNotFound(err) {
			return err
		}
		return errors.New("it has not stopped")
	}
	obstacle, err := keepTrying(ctx, r.Timeout, advance, func(obstacle error, first bool) {
		if !first && apierrors.IsTooManyRequests(obstacle) {
			r.Say(fmt.Sprintf("waiting to restart %s: %v", name, obstacle))
		}
	})
	if err == nil || ctx.Err() != nil {
		return err
	}
	return &events.Fault{
		Kind: events.Permanent, Message: fmt.Sprintf("pod %s was not restarted within %v: %v", name, r.Timeout, obstacle),
		Fix: fmt.Sprintf("see kubectl -n %s get pods,pdb, or raise rollout.drainTimeout; the same command goes on from there", pod.Namespace),
	}
}

// siblings returns the ready pods of a pod's kind, and reports whether it is still there itself.
func (r Restart) siblings(ctx context.Context, pod *corev1.Pod) (ready []corev1.Pod, present bool, err error) {
	kind := labels.Set(maps.Clone(pod.Labels))
	delete(kind, appsv1.ControllerRevisionHashLabelKey)
	delete(kind, "pod-template-generation")
	options := metav1.ListOptions{LabelSelector: kind.String()}
	if metav1.GetControllerOf(pod).Kind == "DaemonSet" {
		options.FieldSelector = r.onNode()
	}
	pods, err := r.API.CoreV1().Pods(pod.Namespace).List(ctx, options)
	if err != nil {
		return nil, false, err
	}
	for _, other := range pods.Items {
		if present = present || other.UID == pod.UID; !finished(&other) && podutils.IsPodReady(&other) {
			ready = append(ready, other)
		}
	}
	return ready, present, nil
}
