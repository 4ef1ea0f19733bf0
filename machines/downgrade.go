package machines

import (
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// installsVersion tells that a step brings a node to a version from which there is no way back.
func installsVersion(step events.Step) bool {
	return slices.Contains([]events.Step{events.UpgradePlane, events.UpgradeKubelet, events.UpdateMaster}, step)
}

// upgradeUnderWay returns the version that the log shows being installed, or zero. The hosts
// go on showing the old one until the first step of an upgrade is near its end.
func (s *State) upgradeUnderWay() desired.Version {
	for _, st := range s.inFlight() {
		if st.running && installsVersion(st.Step) {
			return st.Version
		}
	}
	if s.run.active() {
		for key, tried := range s.run.attempts {
			if installsVersion(key.step) && tried.fault == nil {
				return s.manifest.Kubernetes
			}
		}
	}
	return desired.Version{}
}

// downgradeMidway refuses a request that would put an older version in the place of an upgrade that has begun.
func (s *State) downgradeMidway(goal events.Goal, wanted desired.Version) []blocker {
	upgrade := s.upgradeUnderWay()
	if goal != events.GoalApply && goal != events.GoalReboot || !older(wanted, upgrade) {
		return nil
	}
	return []blocker{block(conflict, nil, "kubernetes", "an upgrade to %s has begun, and the manifest asks for the older %s", upgrade, wanted).
		fix("an upgrade cannot be undone: set kubernetes to %s", upgrade)}
}
