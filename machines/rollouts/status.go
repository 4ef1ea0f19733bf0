package rollouts

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// maxListed is how many rollouts that have ended are listed: the latest.
const maxListed = 50

// Status describes the rollout of a name, or with none the latest ones, newest first.
func (f *Fleet) Status(name string, standings Standings) []events.RolloutStatus {
	all := []events.RolloutStatus{}
	for _, r := range slices.Backward(f.rollouts) {
		if r.Rollout == name || name == "" && (r.active() || len(all) < maxListed) {
			all = append(all, r.status(standings))
		}
	}
	return all
}

// Plan says which clusters a rollout would take. Its error is a [desired.Problems].
func (f *Fleet) Plan(want events.RolloutDesired, standings Standings) (events.RolloutPlan, error) {
	start, refusal := f.accept(want, standings)
	switch {
	case refusal == nil:
		r := begin(events.Event{}, start)
		r.state = events.RolloutPending
		return events.RolloutPlan{RolloutStatus: r.status(standings), Unread: start.Unread, Approval: approvalOf(start)}, nil
	case refusal.Code == events.Unchanged:
		return events.RolloutPlan{RolloutStatus: f.named(start.Rollout).status(standings), Exists: true}, nil
	}
	return events.RolloutPlan{}, desired.Problems(refusal.Problems)
}

func (r *rollout) status(standings Standings) events.RolloutStatus {
	status := events.RolloutStatus{Name: r.Rollout, State: r.state, Summary: r.Summary, Started: r.started, Actor: r.Actor, Reason: r.Reason, Waiting: r.waiting(standings)}
	for _, w := range r.waves {
		row := events.WaveStatus{Wave: w.Wave, State: w.state, Approved: !w.approved.IsZero()}
		for _, m := range w.members {
			state := m.state
			if w.state == events.RolloutDone {
				state = events.RolloutDone
			}
			row.Clusters = append(row.Clusters, events.MemberStatus{Name: m.name, State: state, Note: r.note(w, m, standings)})
		}
		status.Waves = append(status.Waves, row)
	}
	return status
}

func (r *rollout) note(w *wave, m *member, standings Standings) string {
	switch standing := standings.of(r, m); {
	case m.state == events.RolloutStopped:
		return cmp.Or(standing.Trouble, m.why)
	case w.state == events.RolloutDone || r.state == events.RolloutCancelled:
		return ""
	case m.state == events.RolloutPending:
		return standings.hindrance(m)
	case !standing.well():
		return cmp.Or(standing.Busy, "it has yet to be found healthy with the change")
	}
	return ""
}

func (r *rollout) waiting(standings Standings) string {
	w, next := r.current()
	switch {
	case r.state == events.RolloutPending || r.state == events.RolloutDone:
		return ""
	case r.state == events.RolloutCancelled:
		return r.why
	case w.state == events.RolloutHeld:
		return "wave " + w.Name + " needs an approval"
	case r.state == events.RolloutRolling && w.state == events.RolloutSoaking && next != nil && next.state == events.RolloutHeld && next.approved.IsZero():
		return "wave " + next.Name + " needs an approval"
	}
	for _, state := range []events.RolloutState{events.RolloutStopped, events.RolloutRolling, events.RolloutSoaking, events.RolloutPending} {
		for _, m := range w.in(state) {
			if note := r.note(w, m, standings); note != "" {
				return m.name + ": " + note
			}
		}
	}
	if w.state == events.RolloutSoaking {
		return fmt.Sprintf("wave %s soaks until it is found healthy after %s", w.Name, w.since.Add(time.Duration(w.Soak)).Format(time.RFC3339))
	}
	return ""
}
