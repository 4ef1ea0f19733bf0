package run

import (
	"slices"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/facts"
)

// A run that waits asks the same questions again and again. It logs the answers that have not changed by
// their nodes' ids alone, and the more there are of those, the less often it asks.

const pausePerRepeat, maxRepeatPause = 50 * time.Millisecond, time.Minute

// takeRepeat reports whether an input is such an answer, and keeps it for [decision.recordRepeats].
func (d *decision) takeRepeat(in events.Event) bool {
	seen, ok := in.Data.(events.HostObserved)
	n := d.Node(in.Node)
	if !ok || n == nil || !d.Run.Active() || len(d.Run.Blockers) == 0 || d.Run.Previewed || seen.AsOf.Sequence > 0 {
		return false
	}
	repeats := n.Fresh() && !n.KnownUnaddressable() && n.Seen.Takes(in.Cause, seen.AsOf) && seen.Repeats(*n.Last())
	if repeats && !slices.Contains(d.unchanged, n.ID) {
		d.unchanged = append(d.unchanged, n.ID)
	}
	return repeats
}

func (d *decision) recordRepeats() {
	ids := d.unchanged
	if d.unchanged = nil; ids == nil {
		return
	}
	d.emit(events.Event{Source: events.Probe, Cause: d.Node(ids[0]).Seen.Round, Data: events.HostsUnchanged{Nodes: ids}}, nil)
	for _, id := range ids {
		d.judge(d.Node(id))
		d.heedPlanes(d.Node(id))
	}
}

// repeatPause is the least time between two probes of a host that had no news.
func repeatPause(blockers facts.Blockers) time.Duration {
	repeating := map[*facts.Node]bool{}
	for _, b := range blockers {
		if b.Subject.Seen.Repeated {
			repeating[b.Subject] = true
		}
	}
	return min(time.Duration(len(repeating))*pausePerRepeat, maxRepeatPause)
}
