package kube

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
)

// MachineAPI is that of machine-controller's objects.
var MachineAPI = schema.GroupVersion{Group: "cluster.k8s.io", Version: "v1alpha1"}

// MachineDeployments are those of kube-system, where KubeOne keeps them.
func (c *Client) MachineDeployments() dynamic.ResourceInterface {
	return c.Dynamic.Resource(MachineAPI.WithResource("machinedeployments")).Namespace(metav1.NamespaceSystem)
}

// Machines are those of kube-system.
func (c *Client) Machines() dynamic.ResourceInterface {
	return c.Dynamic.Resource(MachineAPI.WithResource("machines")).Namespace(metav1.NamespaceSystem)
}
