package drain

import (
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/internal/kube"
)

// A Retirement is that of an old CA or service account key, which a pod may have read as it started.
type Retirement struct {
	events.HolderSurvey
	// Since is when new pods began to get its successor, by the API's clock. It is zero until then.
	Since time.Time
}

func (r Retirement) predates(object metav1.Object) bool {
	return r.Since.IsZero() || !object.GetCreationTimestamp().After(r.Since)
}

func (r Retirement) isHeldBy(pod *corev1.Pod) bool {
	isRootCA := func(name string) bool { return r.Keys == events.KeysCA && name == kube.RootCA }
	return pod.Spec.NodeName != "" && !finished(pod) && r.predates(pod) && slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
		return v.ConfigMap != nil && isRootCA(v.ConfigMap.Name) || v.Projected != nil && slices.ContainsFunc(v.Projected.Sources, func(s corev1.VolumeProjection) bool {
			return s.ServiceAccountToken != nil || s.ConfigMap != nil && isRootCA(s.ConfigMap.Name)
		})
	})
}

// mayRestart reports whether a pod would come back, and lose neither data nor work.
func (r Retirement) mayRestart(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOf(pod)
	return owner != nil && owner.Kind != "Job" && !keepsData(pod, r.Allowed)
}

// Holders lists what may still need the old key. notReady names the Nodes that would stop no pod.
func (r Retirement) Holders(ctx context.Context, api kubernetes.Interface, notReady []string) (*events.Holders, error) {
	found := events.Holders{LeftBehind: r.LeftBehind}
	nodes := map[string]bool{}
	err := eachItem(ctx, api.CoreV1().Pods(metav1.NamespaceAll).List, func(pod *corev1.Pod) {
		switch {
		case !r.isHeldBy(pod), slices.Contains(r.LeftBehind, pod.Spec.NodeName):
		case r.mayRestart(pod) && !slices.Contains(notReady, pod.Spec.NodeName):
			found.Pods.Add(pod.Namespace, pod.Name)
			nodes[pod.Spec.NodeName] = true
		default:
			found.Spared.Add(pod.Namespace, pod.Name)
		}
	})
	found.Nodes = slices.Sorted(maps.Keys(nodes))[:min(len(nodes), maxSurveyedNodes)]
	if err != nil || r.Keys != events.KeysServiceAccount {
		return &found, err
	}
	tokens := func(ctx context.Context, options metav1.ListOptions) (*corev1.SecretList, error) {
		options.FieldSelector = "type=" + string(corev1.SecretTypeServiceAccountToken)
		return api.CoreV1().Secrets(metav1.NamespaceAll).List(ctx, options)
	}
	return &found, eachItem(ctx, tokens, func(secret *corev1.Secret) {
		if r.predates(secret) {
			found.Tokens.Add(secret.Namespace, secret.Name)
		}
	})
}
