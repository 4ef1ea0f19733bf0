package sim

import (
	"slices"
	"time"

	"github.com/pawl/pawl/events"
)

// lockWatch is how long another store's lock must go unrenewed to be taken over.
const lockWatch = 30 * time.Second

// An ownerLine is what a lock step read on a host, and expects to find there still.
type ownerLine struct {
	owner    owner
	renewals int
}

func (h *host) ownerLine() ownerLine { return ownerLine{h.owner, h.renewals} }

func lock(j *Job) []phase {
	read := map[*host]ownerLine{}
	var planes []*host
	theirs := func(h *host) bool { return h.owner.store != "" && h.owner.store != j.owner.store }
	contested := func(h *host) bool { return !h.unreachable() && theirs(h) && h.ownerLine() != read[h] }
	return []phase{
		{"read", func() {
			for _, t := range j.Hosts {
				if h := j.at(&t); !h.unreachable() {
					if read[h] = h.ownerLine(); t.Role == events.ControlPlane {
						planes = append(planes, h)
					}
				}
			}
			switch {
			case len(planes) == 0:
				j.fault = noRoute()
			case j.Held && !slices.ContainsFunc(planes, j.isOwner):
				j.stop(events.NotOwner, "another run has the lock")
			case slices.ContainsFunc(planes, theirs):
				j.delay = lockWatch
			}
		}},
		{"locked", func() {
			if !j.need(!slices.ContainsFunc(planes, contested), events.NotOwner, "another run has the lock") {
				return
			}
			j.unlockable = map[string]events.Fault{}
			for _, t := range j.Hosts {
				h := j.at(&t)
				switch _, reached := read[h]; {
				case !reached || h.unreachable():
					j.unlockable[t.ID] = *noRoute()
				case h.full || h.jammed:
					j.unlockable[t.ID] = events.Fault{Kind: events.Permanent, Message: "/var/lib/pawl cannot be written", Fix: "make room there"}
				case !contested(h):
					h.owner, h.renewals, j.locked = j.owner, 0, append(j.locked, t.ID)
				}
			}
			if !slices.ContainsFunc(planes, j.isOwner) {
				j.fault = noRoute()
			}
		}},
	}
}

func unlock(j *Job) []phase {
	return []phase{{"unlocked", func() {
		for _, t := range j.Hosts {
			if h := j.at(&t); h.unreachable() {
				j.fault = noRoute()
			} else if h.owner == j.owner {
				h.owner = owner{}
			}
		}
	}}}
}

// Renew shows other stores that a run of this one is alive.
func (w *World) Renew(store string, r events.Renewal) {
	for _, t := range r.Hosts {
		if h := w.at(&t); !h.unreachable() && h.owner == (owner{store, r.Owner}) {
			h.renewals++
		}
	}
}
