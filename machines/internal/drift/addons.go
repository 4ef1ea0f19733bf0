package drift

import (
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/machines/internal/facts"
)

// AddonDigest stands for what an add-on puts in the cluster.
func AddonDigest(a desired.Addon) string { return facts.Digest(a.Digest, a.Objects, a.Helm) }

// WantedAddon returns the manifest's add-on of a name.
func WantedAddon(s *facts.State, name string) (desired.Addon, bool) {
	return find(s.Manifest.Addons, func(a desired.Addon) bool { return a.Name == name })
}

// AppliedAddon returns the cluster's record of an add-on.
func AppliedAddon(s *facts.State, name string) (events.AddonFacts, bool) {
	return find(s.Cluster.Last.Addons, func(a events.AddonFacts) bool { return a.Name == name })
}

// ForeignRelease returns an add-on's Helm release, if the probe found that someone else made its latest revision.
func ForeignRelease(s *facts.State, name string) (events.ForeignRelease, bool) {
	return find(s.Cluster.Last.Releases, func(r events.ForeignRelease) bool { return r.Addon == name })
}

func find[T any](list []T, match func(T) bool) (found T, ok bool) {
	if i := slices.IndexFunc(list, match); i >= 0 {
		return list[i], true
	}
	return found, false
}
