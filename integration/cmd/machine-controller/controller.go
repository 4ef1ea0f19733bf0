package main

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
)

// brokenLabel, on a MachineDeployment, names a kubelet version at which its Nodes are not Ready.
const brokenLabel = "lab/broken"

var machineAPI = schema.GroupVersion{Group: "cluster.k8s.io", Version: "v1alpha1"}

type object = map[string]any

type controller struct {
	deployments, machines dynamic.ResourceInterface
	nodes                 corev1client.NodeInterface
}

func newController(typed kubernetes.Interface, untyped dynamic.Interface) controller {
	resource := func(name string) dynamic.ResourceInterface {
		return untyped.Resource(machineAPI.WithResource(name)).Namespace(metav1.NamespaceSystem)
	}
	return controller{resource("machinedeployments"), resource("machines"), typed.CoreV1().Nodes()}
}

func (c controller) reconcileAll(ctx context.Context) error {
	list, err := c.deployments.List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, d := range list.Items {
		err = errors.Join(err, c.reconcile(ctx, &d))
	}
	return err
}

// reconcile reports how things stand, and then makes or deletes one Machine. An old one goes only once all new ones are Ready.
func (c controller) reconcile(ctx context.Context, d *unstructured.Unstructured) error {
	version, _, _ := unstructured.NestedString(d.Object, "spec", "template", "spec", "versions", "kubelet")
	replicas, _, _ := unstructured.NestedInt64(d.Object, "spec", "replicas")
	selector, _, _ := unstructured.NestedStringMap(d.Object, "spec", "selector", "matchLabels")
	list, err := c.machines.List(ctx, metav1.ListOptions{LabelSelector: labels.Set(selector).String()})
	if err != nil {
		return err
	}
	var updated, available int64
	for _, m := range list.Items {
		ready := kubeletOf(m) != d.GetLabels()[brokenLabel]
		if err := c.beat(ctx, m, ready); err != nil {
			return err
		}
		if ready {
			available++
		}
		if kubeletOf(m) == version {
			updated++
		}
	}
	total := int64(len(list.Items))
	d.Object["status"] = object{"observedGeneration": d.GetGeneration(), "replicas": total, "updatedReplicas": updated, "readyReplicas": available, "availableReplicas": available}
	if _, err := c.deployments.UpdateStatus(ctx, d, metav1.UpdateOptions{}); err != nil {
		return err
	}
	switch old := slices.IndexFunc(list.Items, func(m unstructured.Unstructured) bool { return kubeletOf(m) != version }); {
	case updated < replicas && total <= replicas:
		return c.create(ctx, d.GetName()+"-"+rand.String(5), selector, version)
	case old >= 0 && available > replicas:
		name := list.Items[old].GetName()
		return errors.Join(c.nodes.Delete(ctx, name, metav1.DeleteOptions{}), c.machines.Delete(ctx, name, metav1.DeleteOptions{}))
	}
	return nil
}

func kubeletOf(machine unstructured.Unstructured) string {
	version, _, _ := unstructured.NestedString(machine.Object, "spec", "versions", "kubelet")
	return version
}

func (c controller) create(ctx context.Context, name string, selector map[string]string, version string) error {
	_, err := c.machines.Create(ctx, &unstructured.Unstructured{Object: object{
		"apiVersion": machineAPI.String(), "kind": "Machine", "metadata": object{"name": name, "labels": selector},
		"spec": object{"versions": object{"kubelet": version}}, "status": object{"nodeRef": object{"kind": "Node", "name": name}},
	}}, metav1.CreateOptions{})
	return err
}

// beat does for a Machine's Node what its kubelet would.
func (c controller) beat(ctx context.Context, machine unstructured.Unstructured, ready bool) error {
	node, err := c.nodes.Get(ctx, machine.GetName(), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		node, err = c.nodes.Create(ctx, &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: machine.GetName(), Labels: map[string]string{"machine-controller/owned-by": string(machine.GetUID())}},
			Spec:       corev1.NodeSpec{Taints: []corev1.Taint{{Key: "lab/no-host", Effect: corev1.TaintEffectNoSchedule}}},
		}, metav1.CreateOptions{})
	}
	if err != nil {
		return err
	}
	condition := corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionFalse, LastHeartbeatTime: metav1.Now()}
	if ready {
		condition.Status = corev1.ConditionTrue
	}
	node.Status.Conditions, node.Status.NodeInfo.KubeletVersion = []corev1.NodeCondition{condition}, "v"+kubeletOf(machine)
	_, err = c.nodes.UpdateStatus(ctx, node, metav1.UpdateOptions{})
	return err
}
