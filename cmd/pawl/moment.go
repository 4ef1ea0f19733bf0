package main

import (
	"cmp"
	"errors"
	"strconv"
	"time"

	"github.com/pawl/pawl/events"
)

// A moment is a flag that names a place in the log, by time or by event number.
type moment struct {
	text     string
	time     time.Time
	sequence uint64
}

var timeLayouts = []string{time.RFC3339, "2006-01-02T15:04:05", time.DateTime, "2006-01-02T15:04", "2006-01-02 15:04", time.DateOnly}

func (m *moment) String() string { return m.text }
func (m *moment) Type() string   { return "moment" }
func (m *moment) isSet() bool    { return m.text != "" }

func (m *moment) Set(text string) error {
	*m = moment{text: text}
	var err error
	m.sequence, err = strconv.ParseUint(text, 10, 64)
	if err == nil {
		return nil
	}
	if ago, err := time.ParseDuration(text); err == nil {
		m.time = time.Now().Add(-ago.Abs())
		return nil
	}
	for _, layout := range timeLayouts {
		m.time, err = time.ParseInLocation(layout, text, time.Local)
		if err == nil {
			return nil
		}
	}
	return errors.New("give a time (2026-03-01T12:00:00Z), a time ago (90m) or the number of an event")
}

// compare is negative if the moment is before the event, and positive if after.
func (m *moment) compare(e events.Event) int {
	if m.time.IsZero() {
		return cmp.Compare(m.sequence, e.Sequence)
	}
	// The history prints milliseconds, and a time copied from it means that event.
	return m.time.Truncate(time.Millisecond).Compare(e.Time.Truncate(time.Millisecond))
}
