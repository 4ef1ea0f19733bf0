package facts

import "github.com/pawl/pawl/events"

// A step runs on a host only once the run is written there as its owner. A host that
// answers and cannot take that, as with a full disk, is passed over: its own steps
// wait, the rest of the run goes on, and it is removed as one that does not answer is.

// maxLockFailures is how often a run tries to lock a host whose failure may pass.
const maxLockFailures = 2

// Lockable reports whether a lock step is worth trying on the host.
func (n *Node) Lockable() bool { return n.Answers() && !n.Unlockable() }

// ToLock reports whether the run has yet to lock the host, and can.
func (n *Node) ToLock() bool { return !n.Locked && n.Lockable() }

// Unlockable reports whether the host answers, and yet no step can run on it.
func (n *Node) Unlockable() bool {
	return n.Answers() && (n.Last().Unwritable != "" || n.lockFailures >= maxLockFailures)
}

// CannotLock is the blocker of such a host.
func (n *Node) CannotLock() Blockers {
	saw, fix := "/var/lib/pawl "+n.Last().Unwritable, "make room there, or make it writable"
	if n.Last().Unwritable == "" {
		saw, fix = n.lockFault.Message, n.lockFault.Fix
	}
	if n.Member() && n.Consent == "" {
		fix += "; or take the host out of the manifest, and --prune " + n.Name()
	}
	return Block(Temporary, n, "lock", "no step can run on the host: %s", saw).Fix("%s", fix)
}

// StillRunning is the blocker of a host on which an earlier run's step holds the lock.
func (n *Node) StillRunning(step events.Step) Blockers {
	return Block(Temporary, n, "running", "%s, started by an earlier run, is still running on the host", step).
		Fix("wait for it to end; its output is under /var/lib/pawl/jobs. If it is hung, reboot the host or switch it off")
}

// LockVoters returns the control planes of which a run must lock most.
func (s *State) LockVoters() []*Node {
	voters := Filter(s.Planes(), func(n *Node) bool {
		namedLost := n.Consent == events.ByReplace && n.Fresh() && !n.Lockable()
		// Such a node gets no server until the others serve the API again.
		return !namedLost && (!s.LacksServer(n) || !s.AwaitsAPI(n))
	})
	if voters == nil {
		return s.Planes()
	}
	return voters
}

func (s *State) noteLocks(end events.StepFinished) {
	s.each(end.Locked, func(n *Node) { n.Locked = true })
	for id, fault := range end.Unlockable {
		if n := s.byID[id]; n != nil {
			n.Locked, n.lockFault, n.lockFailures = false, &fault, n.lockFailures+1
			if !Retriable(&fault) {
				n.lockFailures = maxLockFailures
			}
		}
	}
}
