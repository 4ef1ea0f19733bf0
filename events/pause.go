package events

import (
	"slices"
	"time"
)

// PauseMark is the latest pause or resume, as each control plane and each log
// keeps it. Of two marks the later holds, so a resume is kept as well: it
// overrules the pause on a control plane that was off at the time.
type PauseMark struct {
	// At is in whole milliseconds. It is zero if the cluster was never paused.
	At     time.Time `json:"at"`
	Paused bool      `json:"paused"`
	Reason string    `json:"reason,omitempty"`
	Actor  Actor     `json:"actor,omitzero"`
}

// Overrules reports whether m is the later of the two.
func (m PauseMark) Overrules(other PauseMark) bool { return m.At.After(other.At) }

// Next is the earliest time of a mark that overrules m.
func (m PauseMark) Next() time.Time { return m.At.Add(time.Millisecond) }

// lastPauseYear keeps a mark's time within what a host's file can hold.
const lastPauseYear = 2200

// Stamp returns the time for a mark that is to overrule m: now, or the one asked for if that is later.
func (m PauseMark) Stamp(now, asked time.Time) time.Time {
	times := []time.Time{now, m.Next()}
	if asked.Year() <= lastPauseYear {
		times = append(times, asked)
	}
	return slices.MaxFunc(times, time.Time.Compare).UTC().Truncate(time.Millisecond)
}

// PauseShared says how far a log's pause or resume has reached.
type PauseShared struct {
	// Latest is the latest mark in the log or on a control plane.
	Latest PauseMark `json:"latest,omitzero"`
	// Reached names the control planes that have it, and Missed says why the others do not.
	Reached []string  `json:"reached,omitempty"`
	Missed  []Blocker `json:"missed,omitempty"`
}
