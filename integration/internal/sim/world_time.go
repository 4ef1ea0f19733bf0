package sim

import (
	"slices"
	"time"
)

// A chore is work that the world does by itself, such as a provider's.
type chore struct {
	due time.Time
	do  func()
}

func (w *World) later(d time.Duration, do func()) {
	w.chores = append(w.chores, chore{w.now.Add(d), do})
}

func (w *World) doChores() (busy bool) {
	for {
		i := slices.IndexFunc(w.chores, func(c chore) bool { return !c.due.After(w.now) })
		if i < 0 {
			return busy
		}
		do := w.chores[i].do
		w.chores, busy = slices.Delete(w.chores, i, i+1), true
		do()
	}
}
