package drain

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes"
	"k8s.io/kubectl/pkg/util/podutils"

	"github.com/pawl/pawl/events"
)

// Foresee returns, for each Node, what a drain of it would run into as the cluster is now.
func Foresee(ctx context.Context, api kubernetes.Interface) (found []events.Hazard, _ error) {
	m, err := readMap(ctx, api)
	if err != nil {
		return nil, fmt.Errorf("listing the pods, and where they can run: %w", err)
	}
	list, err := api.PolicyV1().PodDisruptionBudgets(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("listing the disruption budgets: %w", err)
	}
	budgets := budgetIndex{}
	for i, b := range list.Items {
		if selector, err := metav1.LabelSelectorAsSelector(b.Spec.Selector); err == nil {
			budgets[b.Namespace] = append(budgets[b.Namespace], selectingBudget{&list.Items[i], selector})
		}
	}
	for _, site := range m.sites {
		found = append(found, m.foresee(site, budgets)...)
	}
	return found, nil
}

type selectingBudget struct {
	*policyv1.PodDisruptionBudget
	selector labels.Selector
}

// spare is how many evictions it allows while all its pods are healthy.
func (b selectingBudget) spare() int { return int(b.Status.ExpectedPods - b.Status.DesiredHealthy) }

// A budgetIndex has them by namespace.
type budgetIndex map[string][]selectingBudget

func (all budgetIndex) of(pod *corev1.Pod) []selectingBudget {
	return slices.DeleteFunc(slices.Clone(all[pod.Namespace]), func(b selectingBudget) bool { return !b.selector.Matches(labels.Set(pod.Labels)) })
}

// A finding is a hazard whose Saw has %s in the place of the pods that have it.
type finding = events.Hazard

func (m *clusterMap) foresee(from *site, budgets budgetIndex) (found []events.Hazard) {
	node := from.node.Name
	pods, stranded := map[finding][]string{}, map[string]int{}
	note := func(pod *corev1.Pod, check string, stops bool, saw, fix string) {
		f := finding{Meets: events.OnDrain, Stops: stops, Blocker: events.Blocker{Node: node, Check: check, Saw: saw, Fix: fix}}
		pods[f] = append(pods[f], pod.Namespace+"/"+pod.Name)
	}
	relax := fmt.Sprintf("relax the budget, or add replicas; or, with --reason TEXT, pass --waive %s:%s to delete the pods regardless, or --waive %s:%[2]s to have the drain wait for it",
		events.CheckBudget, node, events.CheckForesight)
	for _, pod := range from.pods {
		bare := metav1.GetControllerOf(pod) == nil
		if bare {
			note(pod, events.CheckBarePods, true, "it has pods that nothing would make again: %s", Eviction{Node: node}.barePodFix())
		}
		if pod.Status.Phase == corev1.PodPending {
			continue // no budget holds it, and it serves nobody
		}
		why := ""
		if !bare {
			why = m.whyNowhere(pod, from)
		}
		if why != "" {
			note(pod, events.CheckPlacement, false, "%s would be down until the node is back, since "+why, "add a node that fits, or accept the outage")
		}
		switch held := budgets.of(pod); {
		case len(held) > 1:
			note(pod, events.CheckBudget, true, "the API evicts no pod that several disruption budgets select: %s", relax)
		case len(held) == 0 || !podutils.IsPodReady(pod):
		case held[0].Status.DisruptionsAllowed == 0:
			// The operator that owns a budget may lift it when it sees the cordon.
			never := held[0].Status.ExpectedPods > 0 && held[0].spare() <= 0 && metav1.GetControllerOf(held[0]) == nil
			if never {
				note(pod, events.CheckBudget, true, "disruption budget "+held[0].Name+" can allow no eviction of %s", relax)
			} else {
				note(pod, events.CheckBudget, false, "disruption budget "+held[0].Name+" allows no eviction of %s at present", "see to its pods, or the drain will wait for them")
			}
		case why != "":
			key := pod.Namespace + "/" + held[0].Name
			if stranded[key]++; stranded[key] > held[0].spare() {
				note(pod, events.CheckBudget, true, "disruption budget "+held[0].Name+" would hold %s for ever, since the pods evicted before have nowhere else to go", relax)
			}
		}
	}
	for _, f := range slices.SortedFunc(maps.Keys(pods), func(a, b finding) int { return strings.Compare(a.Saw, b.Saw) }) {
		f.Saw = fmt.Sprintf(f.Saw, firstPods(pods[f]))
		found = append(found, f)
	}
	return found
}

func firstPods(names []string) string {
	slices.Sort(names)
	if more := len(names) - maxNamedPods; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNamedPods], ", "), more)
	}
	return strings.Join(names, ", ")
}
