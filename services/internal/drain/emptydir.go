package drain

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/internal/kube"
)

// A pod's owner tells the cluster autoscaler with these that its local data can go.
const (
	safeToEvict = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	safeVolumes = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"
)

// These keep a survey within one event. Each drain looks at its own Node again.
const maxSurveyedNodes, maxNamedNamespaces = 100, 10

// Survey returns, by Node, the pods whose emptyDir data a drain would delete and may not.
func Survey(ctx context.Context, api kubernetes.Interface, allowed desired.Namespaces) ([]events.EmptyDirs, error) {
	if allowed.Has("*") {
		return nil, nil
	}
	byNode := map[string][]*corev1.Pod{}
	err := eachItem(ctx, api.CoreV1().Pods(metav1.NamespaceAll).List, func(pod *corev1.Pod) {
		if pod.Spec.NodeName != "" && losesData(pod, allowed) {
			// Only the names are kept, since a large cluster's pods do not fit in memory.
			name := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}}
			byNode[pod.Spec.NodeName] = append(byNode[pod.Spec.NodeName], name)
		}
	})
	var found []events.EmptyDirs
	for _, node := range slices.Sorted(maps.Keys(byNode))[:min(len(byNode), maxSurveyedNodes)] {
		found = append(found, emptyDirs(node, byNode[node]))
	}
	return found, err
}

// evicted reports whether a drain would take a running pod off its node.
func evicted(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOf(pod)
	_, static := pod.Annotations[corev1.MirrorPodAnnotationKey]
	stays := static || owner != nil && owner.Kind == "DaemonSet"
	return !stays && !finished(pod)
}

func finished(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// losesData reports whether a drain would evict the pod and delete emptyDir data that nobody
// has marked as disposable.
func losesData(pod *corev1.Pod, allowed desired.Namespaces) bool {
	return evicted(pod) && keepsData(pod, allowed)
}

func keepsData(pod *corev1.Pod, allowed desired.Namespaces) bool {
	if allowed.Has(pod.Namespace) || pod.Annotations[safeToEvict] == "true" {
		return false
	}
	safe := strings.Fields(strings.ReplaceAll(pod.Annotations[safeVolumes], ",", " "))
	return slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
		// Any medium but the default is memory, which a reboot would empty too.
		return v.EmptyDir != nil && v.EmptyDir.Medium == corev1.StorageMediumDefault && !slices.Contains(safe, v.Name)
	})
}

func emptyDirs(node string, pods []*corev1.Pod) events.EmptyDirs {
	slices.SortFunc(pods, func(a, b *corev1.Pod) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	found := events.EmptyDirs{Node: node, More: max(len(pods)-maxNamedPods, 0)}
	for i, pod := range pods {
		if i < maxNamedPods {
			found.Pods = append(found.Pods, pod.Namespace+"/"+pod.Name)
		}
		if !slices.Contains(found.Namespaces, pod.Namespace) && len(found.Namespaces) < maxNamedNamespaces {
			found.Namespaces = append(found.Namespaces, pod.Namespace)
		}
	}
	return found
}

// protectData refuses to evict any of the pods if one would lose its data.
func (e Eviction) protectData(ctx context.Context, pods []corev1.Pod) error {
	var losing []*corev1.Pod
	for i := range pods {
		if losesData(&pods[i], e.Rollout.DeleteEmptyDirData) {
			losing = append(losing, &pods[i])
		}
	}
	if losing == nil || e.mayDeleteData(ctx) {
		return nil
	}
	return emptyDirs(e.Node, losing).Refusal(e.Rollout.DeleteEmptyDirData)
}

// mayDeleteData reports whether the check is waived, or the Node is out of service and about to be wiped.
func (e Eviction) mayDeleteData(ctx context.Context) bool {
	return slices.Contains(e.Waived, events.CheckEmptyDir) || e.Wiped && e.notReady(ctx)
}

// notReady reports whether the Node is known to be out of service. Its pods' data must not keep it from being replaced.
func (e Eviction) notReady(ctx context.Context) bool {
	node, err := e.API.CoreV1().Nodes().Get(ctx, e.Node, metav1.GetOptions{})
	return err == nil && kube.ReadyCondition(node).Status != corev1.ConditionTrue
}
