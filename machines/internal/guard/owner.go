package guard

import (
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/facts"
)

// owner: a run changes nothing until it has locked most control planes, which two runs
// cannot both have, and the hosts that the step is about.
func owner(c claim) facts.Blockers {
	switch {
	case hostless(c):
		return nil
	case c.does(events.Locks):
		return majority(c, facts.Host.NoLock)
	}
	if shut := majority(c, notLocked); shut != nil {
		return shut
	}
	return ownHosts(c)
}

// hostless work has no hosts yet, or none any more. A firewall may also be why the hosts cannot be locked.
func hostless(c claim) bool {
	return c.Managed || c.does(events.Harmless, events.CreatesServer, events.SetsUpCloud, events.MarksCloud, events.TearsDownCloud)
}

// NeedsLock reports whether an action has to wait for the run to lock the hosts.
func NeedsLock(known *facts.Evidence, next Action) bool {
	return !hostless(claim{known, next}) && !noHosts(claim{known, next})
}

func majority(c claim, lacks func(facts.Host) facts.Blockers) facts.Blockers {
	voters := c.LockVoters()
	if len(voters) == 0 {
		return facts.NoPlane(facts.Temporary)
	}
	shut := facts.Each(voters, lacks)
	return shut.If(2*len(shut) >= len(voters))
}

func notLocked(h facts.Host) facts.Blockers {
	if shut := h.NoLock(); shut != nil || h.Locked {
		return shut.If(!h.Locked)
	}
	return h.Block(facts.Temporary, "owner", "this run has not locked the host").Fix("wait for the lock")
}

// ownHosts leaves a host that is silent to the other rules. A removal, or maintenance, does without one that cannot be locked.
func ownHosts(c claim) facts.Blockers {
	var hosts []facts.Host
	switch {
	case c.does(events.Founds): // so that no other run can be starting a cluster
		hosts = c.Listed()
	case c.does(events.Restores, events.Rebuilds):
		hosts = c.Planes()
	case c.Node != facts.Host{}:
		hosts = append(hosts, c.Node)
	}
	return facts.Each(hosts, func(h facts.Host) facts.Blockers {
		if shut := h.NoLock(); shut != nil {
			return shut.If(!h.Silent() && !c.leadsTo(events.Retires, events.DeletesServer, events.SetsApart))
		}
		return notLocked(h)
	})
}
