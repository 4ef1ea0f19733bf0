package stream

import (
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// Describe asks a probe for the manifest of the cluster that a control plane holds.
var Describe = Question[events.Target, Description]{"describe"}

// Description is a running cluster, as a manifest that would change nothing in it.
type Description struct {
	// Manifest has no defaults filled in. Its name is kubeadm's for the cluster,
	// unless Named tells that it is the one that pawl has given it.
	Manifest desired.Cluster `json:"manifest"`
	Named    bool            `json:"named,omitempty"`
	// Notes say what the manifest leaves out, and what to check before applying it.
	Notes []string `json:"notes,omitempty"`
	// Missing are the parts whose settings came from a manifest that the hosts have no copy of.
	// Applied as it is, this one would take them back.
	Missing []events.Part `json:"missing,omitempty"`
}
