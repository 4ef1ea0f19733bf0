package drain

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/pager"
	"k8s.io/component-helpers/resource"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/component-helpers/storage/volume"
	"k8s.io/klog/v2"

	"github.com/pawl/pawl/services/internal/kube"
)

// A clusterMap has what decides where a pod can run. It is no scheduler: it finds the usual reasons
// for which a pod fits nowhere, and takes a pod for which it knows none to fit.
type clusterMap struct {
	sites []*site
	// volumes are by the namespace and name of their claims.
	volumes map[[2]string]*corev1.PersistentVolume
}

// A site is a Node, and the pods that a drain would evict from it.
type site struct {
	node *corev1.Node
	pods []*corev1.Pod
	// used is the sum of the requests of all its pods.
	used corev1.ResourceList
}

func eachItem[T, List runtime.Object](ctx context.Context, list func(context.Context, metav1.ListOptions) (List, error), visit func(T)) error {
	pages := pager.New(func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) { return list(ctx, opts) })
	return pages.EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		visit(item.(T))
		return nil
	})
}

// readMap keeps little of each object, since a large cluster's do not fit in memory.
func readMap(ctx context.Context, api kubernetes.Interface) (*clusterMap, error) {
	m, byName := &clusterMap{volumes: map[[2]string]*corev1.PersistentVolume{}}, map[string]*site{}
	err := eachItem(ctx, api.CoreV1().Nodes().List, func(n *corev1.Node) {
		byName[n.Name] = &site{used: corev1.ResourceList{}, node: &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: n.Name, Labels: n.Labels}, Spec: n.Spec,
			Status: corev1.NodeStatus{Allocatable: n.Status.Allocatable, Conditions: n.Status.Conditions},
		}}
		m.sites = append(m.sites, byName[n.Name])
	})
	if err != nil {
		return nil, err
	}
	err = eachItem(ctx, api.CoreV1().Pods(metav1.NamespaceAll).List, func(pod *corev1.Pod) {
		if s := byName[pod.Spec.NodeName]; s != nil && !finished(pod) {
			s.add(pod)
		}
	})
	if err != nil {
		return nil, err
	}
	return m, eachItem(ctx, api.CoreV1().PersistentVolumes().List, func(v *corev1.PersistentVolume) {
		if claim := v.Spec.ClaimRef; claim != nil && v.Spec.NodeAffinity != nil {
			m.volumes[[2]string{claim.Namespace, claim.Name}] = &corev1.PersistentVolume{Spec: corev1.PersistentVolumeSpec{NodeAffinity: v.Spec.NodeAffinity}}
		}
	})
}

func (s *site) add(pod *corev1.Pod) {
	requests := resource.PodRequests(pod, resource.PodResourcesOptions{})
	for name, amount := range requests {
		sum := s.used[name]
		sum.Add(amount)
		s.used[name] = sum
	}
	if evicted(pod) {
		s.pods = append(s.pods, &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, Labels: pod.Labels, OwnerReferences: pod.OwnerReferences},
			Spec: corev1.PodSpec{
				NodeSelector: pod.Spec.NodeSelector, Affinity: pod.Spec.Affinity, Tolerations: pod.Spec.Tolerations,
				Volumes:   slices.Clone(slices.DeleteFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.PersistentVolumeClaim == nil })),
				Resources: &corev1.ResourceRequirements{Requests: requests},
			},
			Status: corev1.PodStatus{
				Phase:      pod.Status.Phase,
				Conditions: slices.Clone(slices.DeleteFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type != corev1.PodReady })),
			},
		})
	}
}

// whyNowhere says why no other node can take a pod, by the rule that the likeliest of them fails, or else nothing.
func (m *clusterMap) whyNowhere(pod *corev1.Pod, from *site) string {
	affinity := nodeaffinity.GetRequiredNodeAffinity(pod)
	rules := []struct {
		passes func(*site) bool
		reason string
	}{
		{(*site).takesPods, "no other node is Ready and uncordoned"},
		{func(s *site) bool { ok, _ := affinity.Match(s.node); return ok }, "no other node matches its node selector or affinity"},
		{func(s *site) bool { return s.tolerated(pod) }, "the other nodes have taints that it does not tolerate"},
		{func(s *site) bool { return m.reachesVolumes(pod, s) }, "no other node has its volume"},
		{func(s *site) bool { return s.hasRoom(pod) }, "no other node has room for its requests"},
		{func(s *site) bool { return !s.repels(pod) }, "each other node has a pod that its anti-affinity rules out"},
	}
	furthest := 0
	for _, s := range m.sites {
		passed := 0
		for s != from && passed < len(rules) && rules[passed].passes(s) {
			passed++
		}
		if passed == len(rules) {
			return ""
		}
		furthest = max(furthest, passed)
	}
	return rules[furthest].reason
}

func (s *site) takesPods() bool {
	return !s.node.Spec.Unschedulable && kube.ReadyCondition(s.node).Status == corev1.ConditionTrue
}

func (s *site) tolerated(pod *corev1.Pod) bool {
	return !slices.ContainsFunc(s.node.Spec.Taints, func(taint corev1.Taint) bool {
		return taint.Effect != corev1.TaintEffectPreferNoSchedule &&
			!slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool { return t.ToleratesTaint(klog.Logger{}, &taint, true) })
	})
}

func (m *clusterMap) reachesVolumes(pod *corev1.Pod, s *site) bool {
	return !slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
		bound := m.volumes[[2]string{pod.Namespace, v.PersistentVolumeClaim.ClaimName}]
		return bound != nil && volume.CheckNodeAffinity(bound, s.node.Labels) != nil
	})
}

func (s *site) hasRoom(pod *corev1.Pod) bool {
	for name, amount := range pod.Spec.Resources.Requests {
		total := s.used[name].DeepCopy()
		if total.Add(amount); !amount.IsZero() && total.Cmp(s.node.Status.Allocatable[name]) > 0 {
			return false
		}
	}
	return true
}

// repels knows only the usual rule, which keeps a pod from others of its own namespace on the same host.
func (s *site) repels(pod *corev1.Pod) bool {
	if pod.Spec.Affinity == nil || pod.Spec.Affinity.PodAntiAffinity == nil {
		return false
	}
	return slices.ContainsFunc(pod.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution, func(term corev1.PodAffinityTerm) bool {
		selector, err := metav1.LabelSelectorAsSelector(term.LabelSelector)
		return err == nil && term.TopologyKey == corev1.LabelHostname && slices.ContainsFunc(s.pods, func(other *corev1.Pod) bool {
			return other.Namespace == pod.Namespace && selector.Matches(labels.Set(other.Labels))
		})
	})
}
