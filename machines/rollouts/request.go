package rollouts

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

func (d *decision) take(in events.Event) {
	if d.answered[in.ID] {
		return
	}
	switch data := in.Data.(type) {
	case events.DesiredRefused:
		d.emit(in.ID, data)
	case events.RolloutDesired:
		if start, refusal := d.accept(data, d.standings); refusal != nil {
			d.emit(in.ID, *refusal)
		} else {
			d.emit(in.ID, start)
		}
	case events.RolloutSteered:
		d.steer(in.ID, data)
	}
}

// accept returns the start of the rollout that is asked for, or why there is none.
func (f *Fleet) accept(want events.RolloutDesired, standings Standings) (start events.RolloutStarted, _ *events.DesiredRefused) {
	refuse := func(code events.Code, path, format string, args ...any) (events.RolloutStarted, *events.DesiredRefused) {
		refused := events.Desired{Manifest: want.Rollout, Actor: want.Actor}.Refuse(desired.Problems{{Path: path, Message: fmt.Sprintf(format, args...)}})
		refused.Code = code
		return start, &refused
	}
	spec, err := desired.ParseRollout([]byte(want.Rollout))
	if problems, invalid := errors.AsType[desired.Problems](err); invalid {
		return start, new(events.Desired{Manifest: want.Rollout, Actor: want.Actor}.Refuse(problems))
	}
	start = choose(spec, standings)
	start.Reason, start.Actor = want.Reason, want.Actor
	// A pipeline sends the same file again and again. That must not bring back a change which someone has taken out.
	switch same := f.named(spec.Name); {
	case len(want.Reason) > events.MaxNamed:
		return refuse("", "", "a reason may have %d bytes", events.MaxNamed)
	case same != nil && same.Digest == start.Digest:
		return refuse(events.Unchanged, "", "the rollout %s is there already, and is %s", spec.Name, same.state)
	case same != nil && same.active():
		return refuse("", "name", "another rollout of this name is %s: let it end, or cancel it", same.state)
	}
	for i, w := range start.Waves {
		path := fmt.Sprintf("waves[%d].selector", i)
		if len(w.Clusters) == 0 {
			return refuse("", path, "chooses no cluster that an earlier wave has not: see the labels in pawl status -o json")
		}
		for _, r := range f.rollouts {
			if i := slices.IndexFunc(w.Clusters, func(name string) bool { return r.members[name] != nil }); i >= 0 && r.active() {
				return refuse("", path, "chooses %s, which is in the rollout %s: let that end, or cancel it", w.Clusters[i], r.Rollout)
			}
		}
	}
	if want.Approval != "" && want.Approval != approvalOf(start) {
		return refuse(events.NotApproved, "", "its waves choose other clusters than when its plan was made")
	}
	return start, nil
}

// choose gives each cluster to the first wave that selects it.
func choose(spec *desired.StagedRollout, standings Standings) events.RolloutStarted {
	start := events.RolloutStarted{
		Rollout: spec.Name, Digest: events.Digest(spec), Change: desired.TextDigest(string(spec.Change)), Summary: spec.Change.Summary(), Timeout: spec.Timeout,
	}
	left := slices.Sorted(maps.Keys(standings))
	start.Unread = slices.DeleteFunc(slices.Clone(left), func(name string) bool { return !standings[name].Unread })
	for _, w := range spec.Waves {
		members, selects := events.WaveMembers{Wave: w}, w.Selects()
		left = slices.DeleteFunc(left, func(name string) bool {
			chosen := standings[name].Listed && selects(standings[name].Labels)
			if chosen {
				members.Clusters = append(members.Clusters, name)
			}
			return chosen
		})
		start.Waves = append(start.Waves, members)
	}
	return start
}

func approvalOf(start events.RolloutStarted) string { return events.Digest(start.Digest, start.Waves) }

func (d *decision) steer(cause string, word events.RolloutSteered) {
	r := d.named(word.Rollout)
	if objection := r.objectTo(word); objection != "" {
		d.emit(cause, events.DesiredRefused{Digest: events.Digest(word), Problems: desired.Problems{{Message: objection}}, Actor: word.Actor})
		return
	}
	d.emit(cause, word)
	if w, _ := r.current(); word.Action == events.Retry {
		for _, m := range w.in(events.RolloutStopped) {
			if !d.full() { // the rest keep it stopped until the next retry
				d.moveMember(r, w, m, events.RolloutPending, "it was retried by "+word.Actor.String())
			}
		}
	}
}

// objectTo says why an operator's word makes no sense, if it does not. r may be nil.
func (r *rollout) objectTo(word events.RolloutSteered) string {
	switch w := r.wave(word.Wave); {
	case r == nil:
		return fmt.Sprintf("there is no rollout %.63q", word.Rollout)
	case !slices.Contains([]events.Action{events.Approve, events.Retry, events.Cancel}, word.Action):
		return "the action must be approve, retry or cancel"
	case len(word.Reason) > events.MaxNamed:
		return fmt.Sprintf("a reason may have %d bytes", events.MaxNamed)
	case !r.active():
		return fmt.Sprintf("the rollout %s is %s", r.Rollout, r.state)
	case word.Action != events.Approve && word.Wave != "":
		return "only an approval is of one wave"
	case word.Action == events.Retry && r.state != events.RolloutStopped:
		return fmt.Sprintf("the rollout %s has not stopped", r.Rollout)
	case word.Action != events.Approve:
	case w == nil:
		return fmt.Sprintf("the rollout %s has no wave %.63q", r.Rollout, word.Wave)
	case !w.Approval:
		return fmt.Sprintf("the wave %s needs no approval", w.Name)
	case !w.approved.IsZero():
		return fmt.Sprintf("the wave %s is approved already", w.Name)
	}
	return ""
}
