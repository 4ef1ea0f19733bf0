package machines

import (
	"reflect"
	"slices"
	"time"

	"github.com/pawl/pawl/events"
)

// Watch begins a look at the cluster under the manifest in force, to be passed
// to [State.Notice]. It returns nil during a run, and if there is no cluster to keep.
func (s *State) Watch(now time.Time) *Preview {
	if s.run == nil || s.run.active() || s.displaced != nil || len(s.steps) > 0 || s.lastChange().goal == events.GoalReset {
		return nil
	}
	p := s.preview(now)
	d := &decision{State: p.state, now: now.UTC()}
	d.resume("watch", events.GoalApply, "", events.Options{})
	d.advance()
	p.await(d.batch)
	return p
}

// Notice returns the events for what a look has shown to be new, so that an idle
// cluster's log does not grow. Where the manifest allows it, it starts a run.
// As with [State.Decide], the events are already applied.
func (s *State) Notice(now time.Time, p *Preview) []events.Event {
	if p.since != s.sequence {
		return nil // what was seen may be older than what has been logged since
	}
	d, plan := &decision{State: s, now: now.UTC()}, p.Plan()
	d.heed(p.state.pauseMark)
	for _, in := range p.answers {
		if facts, ok := in.Data.(events.CloudObserved); ok && facts.Fault == nil && !reflect.DeepEqual(facts, s.cloud.facts) {
			in.Cause = ""
			d.observeCloud(in, facts)
			d.judgeWorkers()
		}
		if n := d.byID[in.Node]; n != nil && p.shown[n.id] != n.state && !d.full() {
			in.Cause = ""
			d.record(in, n)
			_, reason := d.shown(n, d.now)
			d.moveTo(n, p.shown[n.id], reason)
		}
	}

	drift := events.Drifted{Steps: plan.Steps[:min(len(plan.Steps), maxChanges)], Blockers: plan.Blockers}
	if plan.Refusal != nil {
		drift.Blockers = plan.Refusal.Blockers
	}
	if len(drift.Blockers) > 0 {
		drift.Blockers = chunks(drift.Blockers)[0]
	}
	if !slices.Equal(drift.Steps, s.drift.Steps) || !slices.EqualFunc(drift.Blockers, s.drift.Blockers, sameBlocker) {
		d.say("", nil, drift)
	}
	switch options, wanted := s.remedy(p); {
	case d.full():
	case wanted && plan.Refusal == nil && !now.Before(s.rested()):
		d.resume(d.latest(), events.GoalApply, "the remediation policy", options)
	case s.backupDue(now, p):
		d.resume(d.latest(), events.GoalBackup, "the backup schedule", events.Options{})
	}
	return d.batch
}

// remedy returns the options of the run that the manifest allows for what a look has shown.
func (s *State) remedy(p *Preview) (options events.Options, wanted bool) {
	policy := s.manifest.Remediation
	switch {
	case policy == nil || s.paused != nil || p.Plan().Idle():
		return options, false
	case policy.Converge && !s.narrowed:
		return options, true
	}
	return events.Options{Only: []string{events.OnlyRepair}}, p.ailing
}

// rested is when the next run may start unasked. The pause doubles with each that
// has followed closely on another, so that a cure which does not last is not hammered at.
func (s *State) rested() time.Time {
	last := s.lastChange()
	if s.unasked == 0 && last.result != nil && last.result.Outcome == events.Done {
		return time.Time{}
	}
	return last.progressed.time.Add(min(minRest<<min(max(s.unasked-1, 0), 16), maxRest))
}

// resume starts a run that nobody asked for, on the manifest in force. It carries no consent.
func (d *decision) resume(cause string, goal events.Goal, who string, options events.Options) {
	d.start(cause, events.RunStarted{
		Goal: goal, Generation: d.generation, Digest: d.digest, Manifest: d.written(), Timeout: d.run.limit,
		Actor: events.Actor{User: who}, Unasked: true, Options: options,
	})
}

// ailing tells that some node needs what a run narrowed to repair does.
func (s *State) ailing() bool {
	return s.outOfSpace() || slices.ContainsFunc(s.listed(), func(n *node) bool {
		return n.state == events.Unhealthy || n.state == events.Partial || n.operation != "" || requested(n) || s.renewalDue(n) || !n.member() && s.returning(n)
	})
}
