package events

import (
	"fmt"
	"slices"

	"github.com/pawl/pawl/events/desired"
)

// AddonPrefix marks an add-on among the names in [Options.Prune] and [Options.Replace].
const AddonPrefix = "addon/"

// AddonFacts is what the cluster records of an add-on that pawl has applied.
type AddonFacts struct {
	Name string `json:"name"`
	// Digest is that of the last step that succeeded, or empty if a later one did not.
	Digest string `json:"digest,omitempty"`
	// Orphans counts objects that it once had, and that are left until it is pruned.
	Orphans int `json:"orphans,omitempty"`
}

// WantedRelease is the Helm release of one of the manifest's add-ons.
type WantedRelease struct {
	Addon     string `json:"addon"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Digest is what [AddonFacts] has once there is nothing to do. The release is then not looked at.
	Digest string `json:"digest"`
}

// ForeignRelease is a Helm release whose latest revision pawl did not make.
type ForeignRelease struct {
	WantedRelease
	Revision int `json:"revision"`
	// Chart is the chart's name and version, and Fingerprint stands for that and the values.
	Chart       string `json:"chart"`
	Fingerprint string `json:"fingerprint"`
}

// Refusal says why the release is left alone, and what lets pawl replace it.
func (r ForeignRelease) Refusal() *Fault {
	return &Fault{
		Kind: Permanent,
		Message: fmt.Sprintf("pawl did not make revision %d of the Helm release %s/%s (chart %s), and the manifest has another chart, version or values for it",
			r.Revision, r.Namespace, r.Name, r.Chart),
		Fix: fmt.Sprintf("copy what is to stay from helm get values -n %s %s into the manifest, and pass --replace %s%s; or give the add-on another helm.release",
			r.Namespace, r.Name, AddonPrefix, r.Addon),
	}
}

// Inherited is something that another tool installed in the cluster.
type Inherited struct {
	Name string `json:"name"`
	// From is that tool, and Helm reports whether it is a release.
	From string `json:"from"`
	Helm bool   `json:"helm,omitempty"`
	// Images are those of its containers, each as NAME:TAG. A release has none.
	Images []string `json:"images,omitempty"`
}

// NamesAddon reports whether a list of a run's options has an add-on.
func NamesAddon(names []string, addon string) bool { return slices.Contains(names, AddonPrefix+addon) }

// AddonDigest stands for what an add-on puts in the cluster.
func AddonDigest(a desired.Addon) string { return Digest(a.Digest, a.Objects, a.Helm) }
