// Package helmrelease reports whether a Helm release is as pawl left it.
package helmrelease

import (
	"errors"

	"helm.sh/helm/v4/pkg/release/common"
	release "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage"
	"helm.sh/helm/v4/pkg/storage/driver"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/bundle"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/remote"
)

// Label holds the fingerprint of each revision that pawl makes. Helm copies labels to later
// revisions, so a label that does not match its revision shows a change made by hand.
const Label = "pawl/fingerprint"

// Ref stands for a release in the inventory, so that one is orphaned and pruned like any object.
func Ref(namespace, name string) kube.Ref {
	return kube.Ref{Group: "helm.sh", Kind: "Release", Namespace: namespace, Name: name}
}

// History returns a release's revisions in no order, and none if there is no such release.
func History(store *storage.Storage, name string) ([]*release.Release, error) {
	entries, err := store.History(name)
	if errors.Is(err, driver.ErrReleaseNotFound) {
		return nil, nil
	}
	var revisions []*release.Release
	for _, entry := range entries {
		revisions = append(revisions, entry.(*release.Release))
	}
	return revisions, err
}

// Latest returns the newest of some revisions, or nil if there are none.
func Latest(revisions []*release.Release) (latest *release.Release) {
	for _, r := range revisions {
		if latest == nil || r.Version > latest.Version {
			latest = r
		}
	}
	return latest
}

// Foreign describes the release if it exists and pawl did not make its latest revision.
func Foreign(store *storage.Storage, inv kube.Inventory, wanted events.WantedRelease) (found events.ForeignRelease, foreign bool, err error) {
	revisions, err := History(store, wanted.Name)
	last := Latest(revisions)
	if err != nil || last == nil || last.Info.Status == common.StatusUninstalled {
		return found, false, err
	}
	var chart, version string
	if last.Chart != nil && last.Chart.Metadata != nil {
		chart, version = last.Chart.Metadata.Name, last.Chart.Metadata.Version
	}
	found = events.ForeignRelease{
		WantedRelease: wanted, Revision: last.Version,
		Chart: remote.Line(chart + " " + version), Fingerprint: bundle.Fingerprint(chart, version, last.Config),
	}
	if label, labelled := last.Labels[Label]; labelled {
		return found, label != found.Fingerprint, nil
	}
	// The first release of pawl set no label, and its record is all there is to go by.
	return found, !inv.Has(Ref(wanted.Namespace, wanted.Name)), nil
}
