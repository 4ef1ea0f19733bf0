package steps

import (
	"cmp"
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/drift"
	"github.com/pawl/pawl/machines/internal/facts"
)

var lockSteps = table{
	events.Lock: {effects: does(events.Locks), unlisted: true, request: requestLock},
	events.Unlock: {effects: does(events.Harmless), unlisted: true, request: func(r request) {
		r.Owner, r.Hosts = r.s.LockHolder, r.s.Contacts(r.s.Entrances())
	}},
	events.RecordIdentity: {effects: does(events.CallsAPI), unlisted: true, request: requestRecord},
}

// requestLock names the control planes that can be locked, on which the lock is decided, and as many unlocked workers as one event holds.
func requestLock(r request) {
	hosts := r.s.Contacts(facts.Filter(r.s.InScope(), func(n *facts.Node) bool { return n.ToLock() || n.IsPlane() && n.Lockable() }))
	slices.SortStableFunc(hosts, func(a, b events.Target) int { return cmp.Compare(a.Role, b.Role) })
	voters := r.s.LockVoters()
	r.Hosts, r.Held = facts.Head(hosts), 2*len(facts.Filter(voters, func(n *facts.Node) bool { return n.Locked })) > len(voters)
}

// requestRecord names the control planes, which each keep a copy of all keys, and as many other unrecorded nodes as one event holds.
func requestRecord(r request) {
	s := r.s
	r.Hosts = facts.Head(r.contacts(slices.Concat(facts.Filter(s.Voters(), (*facts.Node).Answers), slices.DeleteFunc(drift.Unrecorded(s), (*facts.Node).IsPlane))))
	if slices.ContainsFunc(s.Voters(), func(n *facts.Node) bool { return drift.LacksManifestCopy(s, n) }) {
		r.Digest = s.Settings().All
	}
}
