package rollouts

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/pawl/pawl/events"
)

// maxBatch is the size past which a decision leaves the rest to the next.
const maxBatch = 700

// A decision changes the fleet only by emitting events, which is why a replay arrives at the same state.
type decision struct {
	*Fleet
	now       time.Time
	standings Standings
	batch     []events.Event
}

// Decide takes an operator's message, if there is one, and moves each rollout as far as the clusters' standings allow.
// It needs no alarm: a soak ends only with a look that began after its time. With more, it is to be called again at once.
func (f *Fleet) Decide(now time.Time, standings Standings, inputs ...events.Event) (batch []events.Event, more bool) {
	d := &decision{Fleet: f, now: now.UTC(), standings: standings}
	for _, in := range inputs {
		d.take(in)
	}
	for _, r := range f.rollouts {
		if r.active() && !d.full() {
			d.advance(r)
		}
	}
	return d.batch, d.full()
}

func (d *decision) full() bool { return len(d.batch) >= maxBatch }

func (d *decision) emit(cause string, data events.Data) {
	if cause == "" && len(d.batch) > 0 {
		cause = d.batch[len(d.batch)-1].ID
	}
	e := events.Event{
		ID: "log-" + strconv.FormatUint(d.sequence+1, 10), Source: events.Controller, Cluster: events.Fleet, Time: d.now, Sequence: d.sequence + 1, Cause: cause, Data: data,
	}
	d.Apply(e)
	d.batch = append(d.batch, e)
}

// advance goes by the state alone, so it finishes a decision of which a full store has kept only the start.
func (d *decision) advance(r *rollout) {
	w, next := r.current()
	switch {
	case r.cancel != "":
		d.moveRollout(r, events.RolloutCancelled, r.cancel)
		return
	case w.state == events.RolloutDone:
		d.moveRollout(r, events.RolloutDone, "every wave is done")
		return
	case w.state == events.RolloutPending || w.state == events.RolloutHeld:
		if !d.admit(r, w) {
			return
		}
		d.moveWave(r, w, events.RolloutRolling, "its turn has come")
	}
	if d.judge(r, w); d.full() {
		return // a member that is in trouble may be among those left
	}
	stopped := w.in(events.RolloutStopped)
	switch {
	case len(stopped) > 0 && r.state == events.RolloutRolling:
		d.moveRollout(r, events.RolloutStopped, stopped[0].name+": "+stopped[0].why)
	case len(stopped) == 0 && r.state == events.RolloutStopped:
		d.moveRollout(r, events.RolloutRolling, "no cluster holds it up any longer")
	}
	d.timeSoak(r, w)
	switch {
	case r.state == events.RolloutStopped:
	case w.state == events.RolloutRolling:
		d.startMembers(r, w)
	case !d.soaked(r, w, w.since.Add(time.Duration(w.Soak))):
	case next == nil, d.admit(r, next) && d.soaked(r, w, next.approved): // an approval may come days later, and the soak goes on until then
		d.moveWave(r, w, events.RolloutDone, "its clusters have stayed healthy")
		d.advance(r)
	}
}

// admit reports whether a wave has the approval that it needs, and logs it if it does not.
func (d *decision) admit(r *rollout, w *wave) bool {
	lacks := w.Approval && w.approved.IsZero()
	if lacks && w.state == events.RolloutPending {
		d.moveWave(r, w, events.RolloutHeld, "it needs an approval")
	}
	return !lacks
}

// judge moves each member that has been started on to where its standing puts it.
func (d *decision) judge(r *rollout, w *wave) {
	for _, m := range w.members {
		switch standing := d.standings.of(r, m); {
		case m.state == events.RolloutPending || d.full():
		case standing.Trouble != "" && m.state != events.RolloutStopped:
			d.moveMember(r, w, m, events.RolloutStopped, standing.Trouble)
		case standing.well() && m.state != events.RolloutSoaking:
			d.moveMember(r, w, m, events.RolloutSoaking, "it has the change, and is healthy")
		}
	}
}

// timeSoak begins a wave's soak once all its members have the change, and begins it anew after any trouble.
func (d *decision) timeSoak(r *rollout, w *wave) {
	lapse := slices.IndexFunc(w.members, func(m *member) bool {
		return m.state != events.RolloutSoaking || d.standings.of(r, m).TroubledAt.After(w.since) && !d.standings.of(r, m).TroubledAt.After(d.now)
	})
	if w.state == events.RolloutSoaking && lapse >= 0 {
		d.moveWave(r, w, events.RolloutRolling, w.members[lapse].name+" has not stayed healthy, so the soak will begin again")
	}
	if w.state == events.RolloutRolling && len(w.in(events.RolloutSoaking)) == len(w.members) && d.soaked(r, w, time.Time{}) {
		d.moveWave(r, w, events.RolloutSoaking, fmt.Sprintf("all its clusters have the change, and must stay healthy for %s", w.Soak))
	}
}

// soaked reports whether each member that has the change was found healthy at a time or after.
func (d *decision) soaked(r *rollout, w *wave, until time.Time) bool {
	return !slices.ContainsFunc(w.members, func(m *member) bool {
		standing := d.standings.of(r, m)
		return m.state == events.RolloutSoaking && (!standing.well() || standing.Checked.Before(until) || standing.TroubledAt.After(standing.Checked))
	})
}

// startMembers fills the wave's places. Those that are retried go alone, since the change has failed there before.
func (d *decision) startMembers(r *rollout, w *wave) {
	rolling := w.in(events.RolloutRolling)
	unheard := slices.ContainsFunc(rolling, func(m *member) bool { return d.standings.of(r, m).Order == "" })
	if unheard || !d.soaked(r, w, time.Time{}) {
		return
	}
	room, retrying := w.MaxConcurrent.Of(len(w.members))-len(rolling), slices.ContainsFunc(w.members, func(m *member) bool { return m.retried })
	for _, m := range w.in(events.RolloutPending) {
		if room > 0 && !d.full() && m.retried == retrying && d.standings.hindrance(m) == "" {
			d.moveMember(r, w, m, events.RolloutRolling, "its turn has come")
			room--
		}
	}
}
