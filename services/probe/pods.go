package probe

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"sigs.k8s.io/yaml"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/remote"
)

// flannelOn checks pawl's flannel on a node, and passes if that is not installed. A Node turns
// Ready as soon as flannel's configuration file exists, so the pod is checked too, as is the
// NetworkPolicy controller's pod if the node has one.
func (r *round) flannelOn(ctx context.Context, node string) (events.Check, error) {
	if installed, err := r.flannel(); err != nil || !installed {
		return events.Check{OK: err == nil}, err
	}
	pods, err := r.api().client.CoreV1().Pods(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{
		LabelSelector: fmt.Sprintf("app in (%s, %s)", kube.Flannel, kube.NetworkPolicy),
		FieldSelector: fields.OneTermEqualSelector("spec.nodeName", node).String(),
	})
	if err != nil {
		return events.Check{}, err
	}
	// Of two pods of one app, one is on its way out.
	reasons := map[string]string{kube.Flannel: "the node has no flannel pod"}
	for _, pod := range pods.Items {
		if saw, seen := reasons[pod.Labels["app"]]; saw != "" || !seen {
			reasons[pod.Labels["app"]] = notReadyReason(&pod)
		}
	}
	if saw := reasons[kube.Flannel]; saw != "" {
		return events.Check{Saw: saw}, nil
	}
	if saw := reasons[kube.NetworkPolicy]; saw != "" {
		return events.Check{Saw: saw, Fix: "see kubectl -n kube-system describe pods -l app=" + kube.NetworkPolicy}, nil
	}
	return events.Check{OK: true}, nil
}

// staticPods says which of the static pods that pawl placed on a host is not
// ready. A broken kube-vip would otherwise show only on the last node.
//
//nolint:nilerr // a broken or missing pod is an answer
func (r *round) staticPods(ctx context.Context, in *inspection, node string) (string, error) {
	for _, file := range slices.Sorted(slices.Values(in.values["static-pod"])) {
		var placed metav1.PartialObjectMetadata
		if err := yaml.Unmarshal(in.files[file], &placed); err != nil {
			return remote.Line(file + " is not a Pod: " + err.Error()), nil
		}
		name := placed.Name + "-" + node
		mirror, err := r.api().client.CoreV1().Pods(cmp.Or(placed.Namespace, metav1.NamespaceDefault)).Get(ctx, name, metav1.GetOptions{})
		switch {
		case err != nil && !apierrors.IsNotFound(err):
			return "", err
		case err != nil || mirror.Annotations[kube.StaticPodDigest] != placed.Annotations[kube.StaticPodDigest]:
			return remote.Line("pod " + name + " has not started from its manifest"), nil
		case notReadyReason(mirror) != "":
			return notReadyReason(mirror), nil
		}
	}
	return "", nil
}

// notReadyReason says why a pod is not ready, or nothing if it is.
func notReadyReason(pod *corev1.Pod) string {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue {
			return ""
		}
	}
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if w := c.State.Waiting; w != nil && w.Message != "" {
			return remote.Line(fmt.Sprintf("pod %s: %s: %s", pod.Name, w.Reason, w.Message))
		}
	}
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Message != "" {
			return remote.Line(fmt.Sprintf("pod %s has no node: %s", pod.Name, c.Message))
		}
	}
	return fmt.Sprintf("pod %s is %s, and not ready", pod.Name, pod.Status.Phase)
}
