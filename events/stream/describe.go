package stream

import (
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// Describe asks a probe for the manifest of the cluster that a control plane holds.
var Describe = Question[events.Target, Description]{"describe"}

// Description is a running cluster, as a manifest that would change nothing in it.
type Description struct {
	// Manifest has no defaults filled in. Its name is the one that pawl gave the cluster if Named
	// is true, and kubeadm's name for the cluster otherwise.
	Manifest desired.Cluster `json:"manifest"`
	Named    bool            `json:"named,omitempty"`
	// Notes say what the manifest leaves out, and what to check before applying it.
	Notes []string `json:"notes,omitempty"`
	// Missing lists the parts whose settings came from a manifest of which the hosts have no copy.
	// Applying Manifest unchanged would revert those settings.
	Missing []events.Part `json:"missing,omitempty"`
}
