package machines

import (
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// Only an apply and a restore change the manifest in force. Any other run works from
// the manifest that it was given, for its hosts and logins, and then puts the one in force back.

func changesManifest(goal events.Goal) bool {
	return goal == events.GoalApply || goal == events.GoalRestore
}

// InForce returns the manifest of the latest apply or restore. It has no name if there has been none.
func (s *State) InForce() *desired.Cluster {
	if s.displaced != nil {
		return s.displaced
	}
	return s.wholeManifest()
}

// noteManifest makes a run's manifest the one to work from.
func (s *State) noteManifest(start events.RunStarted) {
	if start.Temporary {
		s.displaced = s.InForce()
	} else {
		s.displaced, s.digest, s.generation = nil, start.Digest, start.Generation
	}
	s.workFrom(start.Manifest)
}

func (s *State) noteReinstated() {
	if s.displaced != nil {
		s.workFrom(*s.displaced)
		s.displaced = nil
	}
}

func (s *State) workFrom(m desired.Cluster) {
	lent := ""
	if s.borrowed {
		lent = s.manifest.Endpoint.Host
	}
	m.Workers = nil
	s.manifest, s.derived, s.sorted = m, nil, nil
	s.provider, s.hosted, s.borrowed = m.Cloud.Provider(), m.Cloud.Managed(), m.Endpoint.Host == ""
	if s.borrowed {
		s.manifest.Endpoint.Host = lent // so that a repair does not depend on the cloud
	}
}

// reinstate puts the manifest in force back as a run ends, unless there is no cluster
// left for it, or it would lose sight of servers that the run has found.
func (d *decision) reinstate() {
	m := d.displaced
	if m == nil || d.generation == 0 || d.run.goal == events.GoalReset || d.cloudConflict(m.Cloud) != "" {
		return
	}
	d.say(d.latest(), nil, events.ManifestReinstated{Digest: d.digest})
	d.enrol(d.latest(), m)
}
