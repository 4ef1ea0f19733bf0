package machines

import (
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// wantedReleases lists the Helm releases that the run may change.
func (s *State) wantedReleases() []events.WantedRelease {
	var wanted []events.WantedRelease
	for _, a := range s.manifest.Addons {
		if a.Helm != nil && s.appliesAll() {
			namespace, name := a.ReleaseName()
			wanted = append(wanted, events.WantedRelease{Addon: a.Name, Namespace: namespace, Name: name, Digest: addonDigest(a)})
		}
	}
	return wanted
}

// foreignRelease returns the add-on's release, if the probe found that someone else made its latest revision.
func (s *State) foreignRelease(a desired.Addon) (events.ForeignRelease, bool) {
	i := slices.IndexFunc(s.cluster.facts.Releases, func(r events.ForeignRelease) bool { return r.Addon == a.Name })
	if i < 0 {
		return events.ForeignRelease{}, false
	}
	return s.cluster.facts.Releases[i], true
}

func (s *State) mayTakeOver(addon string) bool {
	return slices.Contains(s.run.options.Replace, events.AddonPrefix+addon)
}

// releaseConflicts refuses to overwrite someone else's release without consent.
func (s *State) releaseConflicts() []blocker {
	var found []blocker
	for _, a := range s.manifest.Addons {
		if live, foreign := s.foreignRelease(a); foreign && live.Fingerprint != a.Fingerprint && !s.mayTakeOver(a.Name) {
			refusal := live.Refusal()
			found = append(found, block(unfit, nil, events.AddonPrefix+a.Name, "%s", refusal.Message).fix("%s", refusal.Fix))
		}
	}
	return found
}
