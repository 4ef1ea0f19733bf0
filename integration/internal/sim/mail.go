package sim

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/pawl/pawl/events"
)

// A letter is a message on its way.
type letter struct {
	events.Event
	due time.Time
}

// A mailbox keeps letters in the order of their sending.
type mailbox []letter

// take removes up to limit letters that are due.
func (m *mailbox) take(now time.Time, limit int) (taken []events.Event) {
	*m = slices.DeleteFunc(*m, func(l letter) bool {
		due := len(taken) < limit && !l.due.After(now)
		if due {
			taken = append(slices.Grow(taken, min(len(*m), limit)-len(taken)), l.Event)
		}
		return due
	})
	return taken
}

func (m mailbox) next() (first time.Time) {
	for _, l := range m {
		first = sooner(first, l.due)
	}
	return first
}

// weather is how time passes and messages fare. In the zero value nothing takes
// time, and each message comes once.
type weather struct {
	dice *rand.Rand
	// These are the chances of each message.
	repeated, late, lost float64
}

func (w *weather) chance(p float64) bool { return p > 0 && w.dice.Float64() < p }

// pace is how long a turn takes.
func (w *weather) pace() time.Duration {
	if w.dice == nil {
		return 0
	}
	return time.Duration(1+w.dice.IntN(2000)) * time.Millisecond
}

// lag is how late a message is: mostly a few turns, and now and then past every deadline for evidence.
func (w *weather) lag() time.Duration {
	return time.Second << w.dice.IntN(9)
}

// post sends a message through the weather, and tells whether it will arrive.
func (o *operator) post(to *mailbox, e events.Event) bool {
	w, due := &o.weather, o.now
	if w.chance(w.lost) {
		return false
	}
	if w.chance(w.late) {
		due = due.Add(w.lag())
	}
	*to = append(*to, letter{e, due})
	if w.chance(w.repeated) {
		*to = append(*to, letter{e, due.Add(w.lag() - time.Second)})
	}
	return true
}
