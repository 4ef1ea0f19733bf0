package probe

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/dynamic"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/internal/kube"
)

// These keep the names of machine-controller's Nodes within an event, and those in one message within reason.
const maxMachineNodes, maxNotReadyMachines = 2000, 10

// These have no field for a providerSpec, which may hold credentials.
type (
	machineDeployment struct {
		metav1.ObjectMeta `json:"metadata"`
		Spec              struct {
			Replicas *int
			Paused   bool
			Selector metav1.LabelSelector
			Template struct {
				Spec struct{ Versions struct{ Kubelet string } }
			}
		}
		Status struct {
			ObservedGeneration                           int64
			Replicas, UpdatedReplicas, AvailableReplicas int
		}
	}
	machine struct {
		metav1.ObjectMeta `json:"metadata"`
		Status            struct{ NodeRef struct{ Name string } }
	}
)

// A nodeState is what counts of a Machine's Node.
type nodeState struct {
	version desired.Version
	ready   bool
}

// machineController is nil if the API has no such kind as a MachineDeployment.
func machineController(ctx context.Context, api *kube.Client) (*events.MachineController, error) {
	deployments, err := listAs[machineDeployment](ctx, api.MachineDeployments())
	switch {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("listing the MachineDeployments: %w", err)
	case len(deployments) == 0:
		return &events.MachineController{}, nil
	}
	machines, err := listAs[machine](ctx, api.Machines())
	if err != nil {
		return nil, fmt.Errorf("listing the Machines: %w", err)
	}
	nodes := map[string]nodeState{}
	err = eachNode(ctx, api, func(node *corev1.Node) {
		nodes[node.Name] = nodeState{kube.ParseVersion(node.Status.NodeInfo.KubeletVersion), kube.ReadyCondition(node).Status == corev1.ConditionTrue}
	})
	found, room := &events.MachineController{}, maxMachineNodes
	for _, d := range deployments {
		seen := d.facts(machines, nodes)
		seen.Nodes, seen.NotReady = seen.Nodes[:min(len(seen.Nodes), room)], seen.NotReady[:min(len(seen.NotReady), maxNotReadyMachines)]
		found.Deployments, room = append(found.Deployments, seen), room-len(seen.Nodes)
	}
	slices.SortFunc(found.Deployments, func(a, b events.MachineDeployment) int { return cmp.Compare(a.Name, b.Name) })
	return found, err
}

// facts counts Machines and Nodes itself. The status leaves out a Machine as soon as its drain begins, and lags behind its Nodes.
func (d machineDeployment) facts(machines []machine, nodes map[string]nodeState) events.MachineDeployment {
	version := kube.ParseVersion(d.Spec.Template.Spec.Versions.Kubelet)
	seen := events.MachineDeployment{
		Name: d.Name, Kubelet: version, Oldest: version, Replicas: *cmp.Or(d.Spec.Replicas, new(1)),
		Held: d.Spec.Paused || d.DeletionTimestamp != nil, Observed: d.Status.ObservedGeneration >= d.Generation,
		Updated: d.Status.UpdatedReplicas, Available: d.Status.AvailableReplicas,
	}
	selector, err := metav1.LabelSelectorAsSelector(&d.Spec.Selector)
	if err != nil || selector.Empty() { // machine-controller does not act on such a one
		selector = labels.Nothing()
	}
	for _, m := range machines {
		if !selector.Matches(labels.Set(m.Labels)) {
			continue
		}
		seen.Machines++
		name := m.Status.NodeRef.Name
		k, registered := nodes[name]
		if !registered {
			continue
		}
		seen.Nodes = append(seen.Nodes, name)
		if !k.ready {
			seen.NotReady = append(seen.NotReady, name)
		} else if k.version == version && m.DeletionTimestamp == nil {
			seen.Current++
		}
		if !k.version.IsZero() && (seen.Oldest.IsZero() || k.version.Compare(seen.Oldest) < 0) {
			seen.Oldest = k.version
		}
	}
	seen.Machines = max(seen.Machines, d.Status.Replicas)
	return seen
}

func listAs[T any](ctx context.Context, resource dynamic.ResourceInterface) (items []T, _ error) {
	list, err := resource.List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(list.Items)
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(text, &items)
	return items, err
}
