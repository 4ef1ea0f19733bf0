package timeline

import (
	"time"

	"github.com/pawl/pawl/events"
)

// An Entry is one run, as an auditor lists it.
type Entry struct {
	Cluster string       `json:"cluster"`
	ID      string       `json:"id"`
	Goal    events.Goal  `json:"goal,omitempty"`
	Actor   events.Actor `json:"actor,omitzero"`
	// Unasked reports whether the controller started it.
	Unasked bool   `json:"unasked,omitempty"`
	Reason  string `json:"reason,omitempty"`
	// Event is the number of its first.
	Event    uint64    `json:"event"`
	Started  time.Time `json:"started"`
	Finished time.Time `json:"finished,omitzero"`
	// Outcome is empty while it has not finished.
	Outcome events.Outcome `json:"outcome,omitempty"`
	Code    events.Code    `json:"code,omitempty"`
	// Steps counts those that started, but for the lock and the like.
	Steps int `json:"steps"`
	// Missing is set for a run that is known only from its mark. Event and Started are then those of the finding.
	Missing *events.RunMark `json:"missing,omitempty"`
}

// A Ledger lists the runs of one log.
type Ledger struct {
	Entries []*Entry
	latest  *Entry
}

// Add takes the next event, and reports whether that made a new entry.
func (l *Ledger) Add(e events.Event) (added bool) {
	entry, ours := &Entry{Cluster: e.Cluster, ID: e.Run, Event: e.Sequence, Started: e.Time}, l.latest != nil && l.latest.ID == e.Run
	switch data := e.Data.(type) {
	case events.RunStarted:
		entry.Goal, entry.Actor, entry.Unasked, entry.Reason = data.Goal, data.Actor, data.Unasked, data.Reason
		l.Entries, l.latest = append(l.Entries, entry), entry
		return true
	case events.RunMissing:
		entry.ID, entry.Actor.User, entry.Missing = data.Run, data.Who, &data.RunMark
		l.Entries = append(l.Entries, entry)
		return true
	case events.StepStarted:
		if ours && !data.Step.Bookkeeping() {
			l.latest.Steps++
		}
	case events.RunFinished:
		if ours {
			l.latest.Finished, l.latest.Outcome, l.latest.Code = e.Time, data.Outcome, data.Code
		}
	}
	return false
}
