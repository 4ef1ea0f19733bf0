package ibm

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Schedule runs a pod on a Node. Its owner is the kind of its controller, or empty for a bare pod.
func (c *Cloud) Schedule(name, node, owner string) {
	c.change(func() { c.kube.schedule(name, node, owner) })
}

// GiveEmptyDir gives a pod a volume on its Node's disk.
func (c *Cloud) GiveEmptyDir(name string) {
	c.change(func() {
		pod := c.kube.pods[name]
		pod.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
		c.kube.pods[name] = pod
	})
}

// Protect puts a pod under a budget of the same name, which allows no disruption.
func (c *Cloud) Protect(pod string) {
	budget := policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Name: pod}}
	budget.Spec.Selector = metav1.SetAsLabelSelector(map[string]string{"pod": pod})
	c.change(func() { c.kube.budgets[pod] = budget })
}

// Pods names those on a Node, in order.
func (c *Cloud) Pods(node string) []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	var names []string
	for _, pod := range c.kube.podsOn(node) {
		names = append(names, pod.Name)
	}
	return names
}

func (k *kubeAPI) schedule(name, node, owner string) {
	var pod corev1.Pod
	pod.Namespace, pod.Name, pod.Labels, pod.Spec.NodeName = metav1.NamespaceDefault, name, map[string]string{"pod": name}, node
	if owner != "" {
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: owner, Name: name, Controller: new(true)}}
	}
	k.pods[name] = pod
}

func (k *kubeAPI) podsOn(node string) []corev1.Pod {
	var pods []corev1.Pod
	for _, name := range slices.Sorted(maps.Keys(k.pods)) {
		if k.pods[name].Spec.NodeName == node {
			pods = append(pods, k.pods[name])
		}
	}
	return pods
}

func (k *kubeAPI) drained(w *worker) bool {
	node := k.nodeOf(w)
	return node == nil || node.Spec.Unschedulable && !slices.ContainsFunc(k.podsOn(node.Name), func(pod corev1.Pod) bool {
		owner := metav1.GetControllerOf(&pod)
		return owner == nil || owner.Kind != "DaemonSet"
	})
}

func (k *kubeAPI) listPods(r *http.Request) reply {
	if node, one := strings.CutPrefix(r.FormValue("fieldSelector"), "spec.nodeName="); one {
		return ok(corev1.PodList{Items: k.podsOn(node)})
	}
	return ok(corev1.PodList{Items: slices.Collect(maps.Values(k.pods))})
}

func (k *kubeAPI) getPod(r *http.Request) reply {
	if pod, found := k.pods[r.PathValue("name")]; found {
		return ok(pod)
	}
	return notFound("pods", r)
}

// deletePod stops a pod at once.
func (k *kubeAPI) deletePod(r *http.Request) reply {
	defer delete(k.pods, r.PathValue("name"))
	return k.getPod(r)
}

func (k *kubeAPI) evictPod(r *http.Request) reply {
	if _, protected := k.budgets[r.PathValue("name")]; protected {
		return status(apierrors.NewTooManyRequests("its disruption budget allows no eviction", 0))
	}
	return k.deletePod(r)
}

func (k *kubeAPI) listBudgets(*http.Request) reply {
	return ok(policyv1.PodDisruptionBudgetList{Items: slices.Collect(maps.Values(k.budgets))})
}
