package scripted

import (
	"maps"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Schedule runs a pod on a node, in the default namespace. Its owner is the kind
// of its controller, or empty for a bare pod.
func (c *Cluster) Schedule(name, node, owner string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	pod := corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name, Labels: map[string]string{"app": name}},
		Spec:       corev1.PodSpec{NodeName: node},
	}
	if owner != "" {
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: owner, Name: name, Controller: new(true)}}
	}
	c.pods[name] = pod
}

// SetBudget puts a pod under a disruption budget, which is named POD-budget.
func (c *Cluster) SetBudget(pod string, allowed int32) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.budgets[pod] = policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Name: pod + "-budget"},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": pod}}},
		Status:     policyv1.PodDisruptionBudgetStatus{DisruptionsAllowed: allowed},
	}
}

// Pods names the scheduled pods that are left, in order.
func (c *Cluster) Pods() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Sorted(maps.Keys(c.pods))
}

// routeWorkloads adds the calls of a drain. Pods stop as soon as they are told to.
func (c *Cluster) routeWorkloads(route func(string, answer)) {
	const pod = "/api/v1/namespaces/default/pods/{name}"
	remove := func(r *http.Request) (any, bool) {
		gone, found := c.pods[r.PathValue("name")]
		delete(c.pods, gone.Name)
		return gone, found
	}
	route("GET /api/v1", func(*http.Request) (any, bool) {
		eviction := metav1.APIResource{Name: "pods/eviction", Kind: "Eviction", Group: "policy", Version: "v1"}
		return metav1.APIResourceList{APIResources: []metav1.APIResource{eviction}}, true
	})
	route("GET /api/v1/pods", func(r *http.Request) (any, bool) {
		return corev1.PodList{Items: slices.DeleteFunc(slices.Collect(maps.Values(c.pods)), func(p corev1.Pod) bool {
			return !slices.Contains([]string{"", "spec.nodeName=" + p.Spec.NodeName}, r.FormValue("fieldSelector"))
		})}, true
	})
	route("GET "+pod, func(r *http.Request) (any, bool) {
		p, found := c.pods[r.PathValue("name")]
		return p, found
	})
	route("DELETE "+pod, remove)
	route("POST "+pod+"/eviction", func(r *http.Request) (any, bool) {
		if budget, ok := c.budgets[r.PathValue("name")]; ok && budget.Status.DisruptionsAllowed == 0 {
			return apierrors.NewTooManyRequests("it would violate the pod's disruption budget", 0).Status(), true
		}
		return remove(r)
	})
	route("GET /apis/apps/v1/namespaces/default/daemonsets/{name}", func(*http.Request) (any, bool) {
		return metav1.PartialObjectMetadata{}, true
	})
	route("GET /apis/policy/v1/namespaces/default/poddisruptionbudgets", func(*http.Request) (any, bool) {
		return policyv1.PodDisruptionBudgetList{Items: slices.Collect(maps.Values(c.budgets))}, true
	})
}
