package machines

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/events"
)

// A pause is kept on the control planes, so that it holds runs from every store. Each
// log and each control plane has the latest [events.PauseMark] that has reached it.
// Probes and renewals carry marks between them, and the later mark always wins.

// lastPauseYear keeps a mark's time within what a host's file can hold.
const lastPauseYear = 2200

// stampPause gives an operator's pause or resume a time that overrules the log's mark.
func (d *decision) stampPause(word events.Data) events.Data {
	stamp := func(asked time.Time) time.Time {
		times := []time.Time{d.now, d.pauseMark.Next()}
		if asked.Year() <= lastPauseYear {
			times = append(times, asked)
		}
		return slices.MaxFunc(times, time.Time.Compare).UTC().Truncate(time.Millisecond)
	}
	switch word := word.(type) {
	case events.Paused:
		if len(word.Reason) > maxNamed {
			word.Reason = strings.ToValidUTF8(word.Reason[:maxNamed], "") // a long reason is no reason not to pause
		}
		word.At = stamp(word.At)
		return word
	case events.Resumed:
		word.At = stamp(word.At)
		return word
	}
	return word
}

// notePause records the mark of a pause or resume. In older logs, those have no time of their own.
func (s *State) notePause(e events.Event, mark events.PauseMark) {
	if mark.At.IsZero() {
		mark.At = e.Time.Truncate(time.Millisecond)
	}
	s.pauseMark = mark
}

// noteResumed records a resume that a control plane shows and that ends no pause of
// this log's. It needs no event, and still overrules an older pause on another.
func (s *State) noteResumed(n *node) {
	if mark := s.pauseOn(n); s.paused == nil && !mark.Paused && mark.Overrules(s.pauseMark) {
		s.pauseMark = mark
	}
}

// pauseOn is the mark that a node showed, if it can speak for this cluster.
func (s *State) pauseOn(n *node) events.PauseMark {
	if h := n.facts(); n.isPlane() && (s.ca == "" || h.CA == "" || h.CA == s.ca) {
		return h.Pause
	}
	return events.PauseMark{}
}

// heedPlanes logs a pause or resume that probes have found. It waits for the run's
// first look at every control plane, since one may have missed a resume.
func (d *decision) heedPlanes() {
	var latest events.PauseMark
	for _, n := range d.planes() {
		switch {
		case n.seen.after(d.run.started.sequence):
			if mark := d.pauseOn(n); mark.Overrules(latest) {
				latest = mark
			}
		case n.seen.round != "":
			return
		}
	}
	d.heed(latest)
}

// Heed returns the event for a mark that a control plane has shown, if that is news.
// As with [State.Decide], the event is already applied.
func (s *State) Heed(now time.Time, mark events.PauseMark) []events.Event {
	d := &decision{State: s, now: now.UTC()}
	d.heed(mark)
	return d.batch
}

func (d *decision) heed(mark events.PauseMark) {
	switch {
	case !mark.Overrules(d.pauseMark):
	case mark.Paused:
		d.say("", nil, events.Paused{Reason: mark.Reason, Actor: mark.Actor, At: mark.At})
	case d.paused != nil:
		d.say("", nil, events.Resumed{Actor: mark.Actor, At: mark.At})
	}
}

// PauseRenewal returns what leaves the log's mark on the control planes that are
// known to be this cluster's. It names no host if there is nothing to leave.
func (s *State) PauseRenewal() events.Renewal {
	r := events.Renewal{Pause: s.pauseMark}
	for _, n := range s.planes() {
		if !s.pauseMark.At.IsZero() && !s.hosted && s.addressable(n) && (n.locked || n.member() && s.ca != "") {
			r.Hosts = append(r.Hosts, s.contact(n))
		}
	}
	return r
}

// PauseRenewal is [State.PauseRenewal] for the previewed manifest's control planes,
// once they have been probed, with those that did not answer set apart. Its error
// lists the hosts that are not the manifest's cluster.
func (p *Preview) PauseRenewal() (r events.Renewal, silent []events.Blocker, err error) {
	s := p.state
	if result := s.run.result; result != nil && len(result.Blockers) > 0 {
		return r, nil, problemsOf(result.Blockers)
	}
	r.Pause = s.pauseMark
	for _, n := range s.planes() {
		if n.fresh() && n.answers() {
			r.Hosts = append(r.Hosts, s.contact(n))
			continue
		}
		fault := cmp.Or(n.facts().Fault, &events.Fault{Message: "its address is not known", Fix: "see pawl status"})
		silent = append(silent, events.Blocker{Node: n.name(), Check: "ssh", Saw: fault.Message, Fix: fault.Fix})
	}
	return r, silent, nil
}
