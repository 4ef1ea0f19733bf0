package sim

import "github.com/pawl/pawl/events"

// SharePause leaves a renewal's mark on those of its hosts that have an earlier one, and returns their latest.
func (w *World) SharePause(r events.Renewal) (latest events.PauseMark) {
	for _, t := range r.Hosts {
		h := w.at(&t)
		if h.unreachable() {
			continue
		}
		if r.Pause.Overrules(h.pause) && !h.full {
			h.pause = r.Pause
		}
		if h.pause.Overrules(latest) {
			latest = h.pause
		}
	}
	return latest
}

// heedPause stands for the renewals of a run, as far as they carry pauses.
func (o *operator) heedPause() (busy bool) {
	if !o.everPaused {
		return false
	}
	r := o.state.Renewal()
	if r == nil {
		return false
	}
	mark := o.SharePause(*r)
	batch := o.state.Heed(o.now, mark)
	if o.twin != nil {
		requireSame(batch, o.twin.Heed(o.now, mark))
	}
	if o.append(batch); len(batch) > 0 {
		o.wake = o.now
	}
	return len(batch) > 0
}

// resumeAll ends the pause in every log, and on the hosts that are off too.
func (s *sim) resumeAll() {
	for _, o := range s.operators {
		o.wish(events.Resumed{})
	}
	s.pass(forever)
	for _, h := range s.hosts {
		h.pause = events.PauseMark{}
	}
}
