package run

import (
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/facts"
)

// A pause is kept on the control planes, so that it holds runs from every store. Each
// log and each control plane has the latest [events.PauseMark] that has reached it.
// Probes and renewals carry marks between them, and the later mark always wins.

// lastPauseYear keeps a mark's time within what a host's file can hold.
const lastPauseYear = 2200

// obey takes an operator's word to pause, resume or stop, or the refusal of a request.
func (d *decision) obey(in events.Event) {
	if d.AnsweredRequest(in.ID) {
		return
	}
	switch word := in.Data.(type) {
	case events.Paused:
		// A long reason is no reason not to pause.
		word.At, word.Reason = d.stamp(word.At), strings.ToValidUTF8(word.Reason[:min(len(word.Reason), events.MaxNamed)], "")
		in.Data = word
	case events.Resumed:
		word.At = d.stamp(word.At)
		in.Data = word
	}
	d.answer(in.ID, nil, in.Data)
	if _, stop := in.Data.(events.Interrupted); stop && d.Run.Active() {
		d.end(events.Halted, events.RunInterrupted, nil)
	}
}

// stamp gives a pause or resume a time that overrules the log's mark.
func (d *decision) stamp(asked time.Time) time.Time {
	times := []time.Time{d.now, d.PauseMark.Next()}
	if asked.Year() <= lastPauseYear {
		times = append(times, asked)
	}
	return slices.MaxFunc(times, time.Time.Compare).UTC().Truncate(time.Millisecond)
}

// heedPlanes logs a pause or resume that probes have found. It waits for the run's
// first look at every control plane, since one may have missed a resume.
func (d *decision) heedPlanes(observed *facts.Node) {
	var latest events.PauseMark
	for _, n := range d.Planes() {
		seen := n.Seen.After(d.Run.Started.Sequence)
		if !observed.IsPlane() || !seen && n.Seen.Round != "" {
			return
		}
		if mark := d.PauseOn(n); seen && mark.Overrules(latest) {
			latest = mark
		}
	}
	d.heed(latest)
}

// Heed returns the event for a mark that a control plane has shown, if that is news.
func Heed(s *facts.State, now time.Time, mark events.PauseMark) []events.Event {
	d := &decision{State: s, now: now.UTC()}
	d.heed(mark)
	return d.batch
}

func (d *decision) heed(mark events.PauseMark) {
	switch {
	case !mark.Overrules(d.PauseMark):
	case mark.Paused:
		d.answer("", nil, events.Paused{Reason: mark.Reason, Actor: mark.Actor, At: mark.At})
	case d.Paused != nil:
		d.answer("", nil, events.Resumed{Actor: mark.Actor, At: mark.At})
	}
}
