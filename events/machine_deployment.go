package events

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pawl/pawl/events/desired"
)

// CheckMachines is that a MachineDeployment has all its Nodes, up to date and Ready.
const CheckMachines = "machines"

// MachineController is what KubeOne's machine-controller keeps in kube-system.
type MachineController struct {
	// Deployments are in order of name.
	Deployments []MachineDeployment `json:"deployments,omitempty"`
}

// All is nil if the cluster has no machine-controller.
func (c *MachineController) All() []MachineDeployment {
	if c == nil {
		return nil
	}
	return c.Deployments
}

// Deployment returns the one with a name.
func (c *MachineController) Deployment(name string) (MachineDeployment, bool) {
	return find(c.All(), func(d MachineDeployment) bool { return d.Name == name })
}

// Owns reports whether a Node is one of a MachineDeployment's.
func (c *MachineController) Owns(node string) bool {
	return slices.ContainsFunc(c.All(), func(d MachineDeployment) bool { return slices.Contains(d.Nodes, node) })
}

// A MachineDeployment is a set of workers whose servers machine-controller makes and replaces.
type MachineDeployment struct {
	Name string `json:"name"`
	// Kubelet and Replicas are what its spec asks for.
	Kubelet  desired.Version `json:"kubelet,omitzero"`
	Replicas int             `json:"replicas"`
	// Held reports whether it is paused or being deleted.
	Held bool `json:"held,omitempty"`
	// Observed reports whether its status is of its latest spec.
	Observed bool `json:"observed,omitempty"`
	// Machines counts all that it has, even those being deleted. Updated and Available are its status's.
	Machines  int `json:"machines,omitempty"`
	Updated   int `json:"updated,omitempty"`
	Available int `json:"available,omitempty"`
	// Nodes are its Machines', and NotReady some of those. Current counts the Ready ones that have the kubelet of its spec.
	Nodes    []string `json:"nodes,omitempty"`
	NotReady []string `json:"notReady,omitempty"`
	Current  int      `json:"current,omitempty"`
	// Oldest is the oldest kubelet of its spec and its Nodes.
	Oldest desired.Version `json:"oldest,omitzero"`
}

// Rolling reports whether machine-controller has Machines of it to make or delete.
func (d MachineDeployment) Rolling() bool {
	return !d.Held && (!d.Observed || d.Updated != d.Replicas || d.Machines != d.Replicas)
}

// Settled reports whether it has just the Nodes that its spec asks for, and all are Ready.
func (d MachineDeployment) Settled() bool {
	return !d.Rolling() && d.Available >= d.Replicas && d.Current >= d.Replicas
}

// Progress says how far it is from being settled.
func (d MachineDeployment) Progress() string {
	if !d.Observed {
		return "machine-controller has yet to act on its latest spec"
	}
	text := fmt.Sprintf("%d of %d Nodes are Ready at %s, with %d of %d Machines up to date", d.Current, d.Replicas, d.Kubelet, d.Updated, d.Machines)
	if len(d.NotReady) > 0 {
		text += "; not Ready: " + strings.Join(d.NotReady, ", ")
	}
	return text
}
