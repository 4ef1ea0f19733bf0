package machines

import (
	"slices"

	"github.com/pawl/pawl/events"
)

// A step runs on a host only once the run is written there as its owner. A host that
// answers and cannot take that, as with a full disk, is passed over: its own steps
// wait, the rest of the run goes on, and it is removed as one that does not answer is.

// maxLockFailures is how often a run tries to lock a host whose failure may pass.
const maxLockFailures = 2

func locked(n *node) bool { return n.locked }

// unlocked tells that the run has yet to lock the host, and can.
func unlocked(n *node) bool { return !n.locked && lockable(n) }

func lockable(n *node) bool { return n.answers() && !unlockable(n) }

// unlockable tells that the host answers, and that no step can run on it.
func unlockable(n *node) bool {
	return n.answers() && (n.facts().Unwritable != "" || n.lockFailures >= maxLockFailures)
}

// noteLocks records which hosts a lock step has taken, and which it could not.
func (s *State) noteLocks(end events.StepFinished) {
	for _, id := range end.Locked {
		if n := s.byID[id]; n != nil {
			n.locked = true
		}
	}
	for id, fault := range end.Unlockable {
		if n := s.byID[id]; n != nil {
			n.locked, n.lockFault = false, &fault
			if n.lockFailures++; !retriable(&fault) {
				n.lockFailures = maxLockFailures
			}
		}
	}
}

func cannotLock(n *node) blocker {
	saw, fix := "/var/lib/pawl "+n.facts().Unwritable, "make room there, or make it writable"
	if n.facts().Unwritable == "" {
		saw, fix = n.lockFault.Message, n.lockFault.Fix
	}
	b := block(passing, n, "lock", "no step can run on the host: %s", saw).fix("%s", fix)
	if n.member() && n.consent == "" {
		b.Fix += "; or take the host out of the manifest, and --prune " + n.name()
	}
	return b
}

// ownHost requires that the run has locked a host. A removal does without one that cannot be.
func ownHost(n *node, t task) []blocker {
	switch {
	case n == nil:
	case unlocked(n):
		return []blocker{block(passing, n, "owner", "this run has not locked the host").fix("wait for the lock")}
	case unlockable(n) && t.operation != events.Remove && t.step != events.DeleteServer:
		return []blocker{cannotLock(n)}
	}
	return nil
}

// passedOver tells that a phase of the rollout goes on without a node. An upgrade
// needs every control plane, and does not begin.
func passedOver(n *node, phase events.Step) bool {
	return unlockable(n) && n.consent == "" && (!n.isPlane() || phase != events.Fetch && phase != events.UpgradePlane)
}

// workLeftOn keeps a run from being done while a host that it passes over has a task, or a turn to come.
func (s *State) workLeftOn(n *node, next task) []blocker {
	if next.step != "" || slices.ContainsFunc(phases, func(phase events.Step) bool { return s.needs(n, phase) }) {
		return []blocker{cannotLock(n)}
	}
	return nil
}

func (s *State) lockWarnings() []string {
	const shown = 10
	var warnings []string
	for _, n := range s.listed() {
		if unlockable(n) && len(warnings) < shown {
			warnings = append(warnings, n.name()+": "+cannotLock(n).Saw)
		}
	}
	return warnings
}
