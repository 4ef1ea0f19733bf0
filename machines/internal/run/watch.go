package run

import (
	"cmp"
	"reflect"
	"slices"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/machines/internal/facts"
	"github.com/pawl/pawl/machines/rollouts"
)

const (
	// minRest is the shortest wait before a run that nobody asked for, after one that did not last.
	minRest = 15 * time.Second
	// backupRetry is how soon a schedule tries again.
	backupRetry = 15 * time.Minute
)

// A Look is what a preview between runs has shown.
type Look struct {
	Plan events.Plan
	// Answers are the services', and Moves the transitions that they made, by node.
	Answers []events.Event
	Moves   map[string][]events.NodeMoved
	Pause   events.PauseMark
	// Ailing is set if a run narrowed to repair would have work, and Savable if a member could give a backup.
	Ailing, Savable bool
	// Order is the id of the request that a staged rollout now has due, if any.
	Order string
}

// BeginLook starts a run on the manifest in force, on a state that is a preview's own.
func BeginLook(s *facts.State, now time.Time) []events.Event {
	d := &decision{State: s, now: now.UTC()}
	d.startUnasked("watch", events.GoalApply, "", events.Options{})
	d.pursue()
	return d.batch
}

// Notice logs only what a look has shown to be new, so that an idle cluster's log does not grow. Where the manifest allows it, it starts a run.
func Notice(s *facts.State, now time.Time, look Look) []events.Event {
	d, plan := &decision{State: s, now: now.UTC()}, look.Plan
	d.heed(look.Pause)
	for _, in := range look.Answers {
		in.Cause = ""
		if seen, ok := in.Data.(events.CloudObserved); ok && seen.Fault == nil && !reflect.DeepEqual(seen, s.Cloud.Last) {
			d.observeCloud(in, seen)
			d.judgeWorkers()
		}
		if n, moves := d.Node(in.Node), look.Moves[in.Node]; n != nil && moves != nil && moves[len(moves)-1].To != n.State && !d.full() {
			d.record(in.Loggable(), n)
			for _, move := range moves {
				d.fire(n, facts.Event(move.Event), move.Reason)
			}
		}
	}
	found := events.Drifted{Steps: plan.Steps[:min(len(plan.Steps), maxChanges)], Blockers: events.Head(cmp.Or(plan.Refusal, &events.Result{Blockers: plan.Blockers}).Blockers)}
	if !slices.Equal(found.Steps, s.Drift.Steps) || !events.SameBlockers(found.Blockers, s.Drift.Blockers) {
		d.answer("", nil, found)
	}
	policy, schedule := s.Manifest.Remediation, cmp.Or(s.Manifest.Backup, &desired.Backup{})
	mayRun := policy != nil && s.Paused == nil && !plan.Idle() && plan.Refusal == nil && !now.Before(d.restedAt())
	inWindow := s.Manifest.Rollout.Closed(now) == ""
	// The log decides when a backup is due, and not the hosts' notes: one that cannot be written must not have retention eat the archives.
	switch every := time.Duration(schedule.Every); {
	case d.full():
	case s.Deferred != nil && inWindow && s.Paused == nil && (!rollouts.IsOrder(s.Deferred.Request) || s.Deferred.Request == look.Order):
		d.goOn(*s.Deferred)
	case mayRun && policy.Converge && !s.Narrowed && inWindow:
		d.startUnasked(d.latest(), events.GoalApply, "the remediation policy", events.Options{})
	case mayRun && look.Ailing:
		d.startUnasked(d.latest(), events.GoalApply, "the remediation policy", events.Options{Only: []string{events.OnlyRepair}})
	case every > 0 && look.Savable && now.Sub(s.BackedUp) >= every && now.Sub(s.BackupTried) >= min(every, backupRetry):
		d.startUnasked(d.latest(), events.GoalBackup, "the backup schedule", events.Options{})
	}
	return d.batch
}

// restedAt is when the next run may start unasked. The pause doubles with each that
// has followed closely on another, so that a cure which does not last is not hammered at.
func (d *decision) restedAt() time.Time {
	last := d.LastChange()
	if d.Unasked == 0 && last.Result != nil && last.Result.Outcome == events.Done {
		return time.Time{}
	}
	return last.Progressed.Time.Add(min(minRest<<min(max(d.Unasked-1, 0), 16), facts.MaxRest))
}

// startUnasked starts a run on the manifest in force. It carries no consent.
func (d *decision) startUnasked(cause string, goal events.Goal, who string, options events.Options) {
	d.start(cause, d.unasked(goal, who, options))
}

// goOn starts the run that finishes what an earlier window had no time for, within the same plan.
func (d *decision) goOn(left facts.Deferral) {
	start := d.unasked(events.GoalApply, "the maintenance window", events.Options{Only: left.Only, Reason: left.Reason})
	start.Continues = left.Run
	d.start(d.latest(), start)
	if left.Approval != nil {
		d.say(nil, events.RunApproved{Work: left.Approval.Work})
	}
}

func (d *decision) unasked(goal events.Goal, who string, options events.Options) events.RunStarted {
	return events.RunStarted{
		Goal: goal, Generation: d.Generation, Digest: d.Digest, Manifest: d.ManifestAsLogged(), Timeout: desired.Duration(d.Run.Timeout),
		Actor: events.Actor{User: who}, Unasked: true, Options: options,
	}
}
