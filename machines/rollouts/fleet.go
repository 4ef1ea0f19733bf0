// Package rollouts takes changes through waves of clusters. Like the other machines it is pure, and its
// state is a fold over a log: the fleet's. It starts no step. It only asks a cluster for a run, which
// that cluster's guard then judges as it would anyone's.
package rollouts

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// A Fleet is all that is known of the rollouts. It is not safe for concurrent use.
//
// The events that its methods return are already applied. If they cannot be stored, drop it and replay the log.
type Fleet struct {
	sequence uint64
	// rollouts has the latest of each name, in order of their starts.
	rollouts []*rollout
	answered map[string]bool
}

type rollout struct {
	events.RolloutStarted
	// id is that of the event which started it.
	id      string
	started time.Time
	state   events.RolloutState
	// why is the reason for that state.
	why string
	// cancel is the reason for a cancellation that has been asked for.
	cancel  string
	waves   []*wave
	members map[string]*member
}

type wave struct {
	desired.Wave
	state events.RolloutState
	// since is when it came to that state.
	since, approved time.Time
	members         []*member
}

type member struct {
	name  string
	state events.RolloutState
	why   string
	// tries counts the times that it was started on. retried is set from an operator's retry until it has the change.
	tries   int
	retried bool
}

// New returns the fleet of an empty log.
func New() *Fleet { return &Fleet{answered: map[string]bool{}} }

// Apply folds the next event of the log into the state. It decides nothing.
func (f *Fleet) Apply(e events.Event) {
	f.sequence = e.Sequence
	switch data := e.Data.(type) {
	case events.DesiredRefused:
		f.answered[e.Cause] = true
	case events.RolloutStarted:
		f.answered[e.Cause] = true
		f.rollouts = append(slices.DeleteFunc(f.rollouts, func(r *rollout) bool { return r.Rollout == data.Rollout }), begin(e, data))
	case events.RolloutSteered:
		f.answered[e.Cause] = true
		switch r := f.named(data.Rollout); {
		case data.Action == events.Approve && r.wave(data.Wave) != nil:
			r.wave(data.Wave).approved = e.Time
		case data.Action == events.Cancel && r != nil:
			r.cancel = strings.TrimSuffix("it was cancelled by "+data.Actor.String()+": "+data.Reason, ": ")
		}
	case events.RolloutMoved:
		if r := f.named(data.Rollout); r != nil {
			r.move(e.Time, data)
		}
	}
}

func begin(e events.Event, start events.RolloutStarted) *rollout {
	r := &rollout{RolloutStarted: start, id: events.Digest(e.ID, e.Cause, e.Time), started: e.Time, state: events.RolloutRolling, members: map[string]*member{}}
	for _, listed := range start.Waves {
		w := &wave{Wave: listed.Wave, state: events.RolloutPending}
		for _, name := range listed.Clusters {
			r.members[name] = &member{name: name, state: events.RolloutPending}
			w.members = append(w.members, r.members[name])
		}
		r.waves = append(r.waves, w)
	}
	return r
}

func (r *rollout) move(at time.Time, move events.RolloutMoved) {
	switch w, m := r.wave(move.Wave), r.members[move.Cluster]; {
	case m != nil:
		m.state, m.why = move.To, move.Reason
		if move.To == events.RolloutRolling {
			m.tries++
		} else {
			m.retried = move.To == events.RolloutPending
		}
	case w != nil:
		w.state, w.since = move.To, at
	case move.Wave == "":
		r.state, r.why = move.To, move.Reason
	}
}

func (f *Fleet) named(name string) *rollout {
	if i := slices.IndexFunc(f.rollouts, func(r *rollout) bool { return r.Rollout == name }); i >= 0 {
		return f.rollouts[i]
	}
	return nil
}

func (r *rollout) wave(name string) *wave {
	if r != nil {
		if i := slices.IndexFunc(r.waves, func(w *wave) bool { return w.Name == name }); i >= 0 {
			return r.waves[i]
		}
	}
	return nil
}

func (r *rollout) active() bool {
	return r.state == events.RolloutRolling || r.state == events.RolloutStopped
}

// current returns the first wave that is not done, or else the last; and the one after it, if there is one.
func (r *rollout) current() (now, next *wave) {
	left := append(slices.DeleteFunc(slices.Clone(r.waves), func(w *wave) bool { return w.state == events.RolloutDone }), nil, nil)
	return cmp.Or(left[0], r.waves[len(r.waves)-1]), left[1]
}

func (w *wave) in(state events.RolloutState) []*member {
	return slices.DeleteFunc(slices.Clone(w.members), func(m *member) bool { return m.state != state })
}

// Changes returns the digests of the texts that are still needed.
func (f *Fleet) Changes() (digests []string) {
	for _, r := range f.rollouts {
		if r.active() {
			digests = append(digests, r.Change)
		}
	}
	return digests
}
