package stream

import (
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// CompareAddons asks an executor how a cluster differs from some add-ons. A probe cannot tell, since their bundles may hold secrets.
var CompareAddons = Question[AddonsRequest, AddonsCompared]{"compare-addons"}

// An AddonsRequest names add-ons, and the control plane through which to look at them.
type AddonsRequest struct {
	Via    events.Target   `json:"via"`
	Addons []desired.Addon `json:"addons,omitempty"`
	// Pruned are the names of those that the run is to prune.
	Pruned []string `json:"pruned,omitempty"`
	// Kubernetes is the release that the cluster is to run.
	Kubernetes desired.Version `json:"kubernetes"`
}

// AddonsCompared has a difference for each add-on, even if it has no change.
type AddonsCompared struct {
	Differences []events.Difference `json:"differences,omitempty"`
	Hazards     []events.Hazard     `json:"hazards,omitempty"`
	// Releases are those that someone has changed in a way that only consent may undo.
	Releases []events.ForeignRelease `json:"releases,omitempty"`
}
