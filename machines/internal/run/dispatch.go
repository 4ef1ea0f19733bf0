package run

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/facts"
	"github.com/pawl/pawl/machines/internal/guard"
	"github.com/pawl/pawl/machines/internal/ops"
	"github.com/pawl/pawl/machines/internal/preflight"
	"github.com/pawl/pawl/machines/internal/steps"
)

const (
	// maxSteps caps a cluster's steps in flight, so that it starves no other.
	maxSteps = ops.MaxTasks / 2
	// maxAttempts is how often one run starts the same step on the same node.
	maxAttempts = 3
)

// dispatch requests each task that the guard would allow, and returns all that blocks the rest.
func (d *decision) dispatch(tasks []steps.Task, blockers facts.Blockers) facts.Blockers {
	tasks = d.withinTime(tasks)
	tasks, foreseen := d.lockFirst(tasks, blockers.Names("running"))
	tasks, unapproved := d.keepToPlan(tasks)
	blockers = slices.Concat(blockers, foreseen, unapproved)
	cause, room, refused, taken := d.latest(), maxSteps-len(d.InFlight), 0, map[*facts.Node]bool{}
	for _, t := range tasks {
		if room <= 0 || refused == maxSteps || d.full() || d.Run.Result != nil {
			break
		}
		if taken[t.Node] || d.wouldRace(t) {
			continue
		}
		r := d.draft(t)
		if _, shut := d.check(&r, t.Node, nil); shut != nil {
			blockers, refused = append(blockers, d.withoutVainProbes(t, withoutApproval(shut))...), refused+1
			continue
		}
		d.ask(cause, r, t.Node)
		taken[t.Node], room = true, room-1
	}
	return blockers
}

// wouldRace reports whether a step is requested whose claim must come before the task's. Claims arrive
// in any order, and a grant on a control plane voids the evidence on which a join or a worker's turn rests.
func (d *decision) wouldRace(t steps.Task) bool {
	unclaimed := func(n *facts.Node) bool { return n.Step != nil && !n.Step.Running }
	switch takesOut := t.Node != nil && steps.Has(d.State, t.Step, events.TakesOut); {
	case takesOut && !t.Node.IsPlane():
		return slices.ContainsFunc(d.Planes(), unclaimed)
	case takesOut && !t.Node.InTurn():
		return slices.ContainsFunc(d.Active(), func(n *facts.Node) bool { return !n.IsPlane() && unclaimed(n) && n.Awaits(events.TakesOut) })
	}
	return steps.Has(d.State, t.Step, events.Joins) && slices.ContainsFunc(d.Planes(), func(n *facts.Node) bool { return unclaimed(n) && n.Disturbs() })
}

// withoutVainProbes asks for no evidence for a new turn while another is ending, since its end will void that.
func (d *decision) withoutVainProbes(t steps.Task, blockers facts.Blockers) facts.Blockers {
	if t.Operation == "" || !ops.Opens(t) || !slices.ContainsFunc(d.Active(), (*facts.Node).EndingTurn) {
		return blockers
	}
	return facts.Filter(blockers, func(b facts.Blocker) bool { return b.Kind != facts.Unseen })
}

func (d *decision) draft(t steps.Task) events.StepRequested {
	return steps.Request(d.State, t, eventID(d.Run.ID, d.Sequence+1))
}

// check asks the guard about a request, and preflight about a host that it is to make a node of. st is nil until it is logged.
func (d *decision) check(r *events.StepRequested, n *facts.Node, st *facts.Step) (guard.Permit, facts.Blockers) {
	known := d.Evidence(d.now, st)
	permit, shut := guard.Check(known, steps.Action(d.State, known, r, n))
	if r.Effects.Has(events.HandsKeys) && n.Answers() && n.Seen.Current(d.now) {
		shut = append(preflight.Fitness(d.State, n), shut...)
	}
	return permit, shut
}

// ask requests a step, unless the run has tried it too often.
func (d *decision) ask(cause string, r events.StepRequested, n *facts.Node) {
	tried := d.Run.Attempts[facts.AttemptOf(&r)]
	if tried.Count < maxAttempts {
		d.answer(cause, n, r)
		return
	}
	failure := events.Failure{Step: r.Step, Fault: *cmp.Or(tried.Fault, &events.Fault{
		Kind: events.Permanent, Message: "it succeeded, but the host does not show its result", Fix: "find out what undoes it on the host, then run the same command again",
	})}
	failure.Fault.Message += fmt.Sprintf(" (tried %d times)", tried.Count)
	if n != nil {
		failure.Node = n.Name()
	}
	d.end(events.Failed, events.StepFailed, nil, failure)
}

// withinTime starts on no further node once --stop-after has passed, and ends the run when none is in the middle of its work.
func (d *decision) withinTime(tasks []steps.Task) []steps.Task {
	if limit := time.Duration(d.Run.Options.StopAfter); limit == 0 || !d.due(d.Run.Started.Time.Add(limit)) || len(tasks) == 0 {
		return tasks
	}
	midway := func(n *facts.Node) bool { return n.InTurn() || n.State == events.Joined || !d.Managed && !n.Fresh() }
	tasks = slices.DeleteFunc(tasks, ops.Opens)
	if len(tasks)+len(d.InFlight) == 0 && !slices.ContainsFunc(d.InScope(), midway) {
		d.end(events.Halted, events.OutOfTime, nil)
	}
	return tasks
}

// lockFirst puts a lock in the place of the tasks that need one, and says already what they will wait for.
// Whether a contested host's step is a live run's shows only on trying for the lock.
func (d *decision) lockFirst(tasks []steps.Task, contested bool) (free []steps.Task, foreseen facts.Blockers) {
	if !slices.ContainsFunc(d.Active(), d.ToLock) {
		return tasks, nil
	}
	known, lock := d.Evidence(d.now, nil), steps.Task{Step: events.Lock, Reason: "become the only run that changes these hosts"}
	for i, t := range tasks {
		action := steps.Action(d.State, known, new(d.draft(t)), t.Node)
		if !guard.NeedsLock(known, action) {
			free = append(free, t)
		} else if i < maxSteps {
			foreseen = append(foreseen, guard.Foresee(known, action)...)
		}
	}
	if len(free) == len(tasks) && !contested {
		return tasks, nil
	}
	if _, waits := d.check(new(d.draft(lock)), nil, nil); waits != nil {
		// While the lock is out of reach, the evidence for the rest is kept up to date.
		return append(free, lock), foreseen.Only(facts.Unhealthy, facts.Unseen)
	}
	return append(free, lock), foreseen.Only(facts.Unhealthy)
}

// keepToPlan takes out the tasks that lack only approval. Then the run finishes the nodes that it is in the middle of, and halts.
// A task that is blocked anyway does not count, since the evidence for it may be out of date.
func (d *decision) keepToPlan(tasks []steps.Task) (approved []steps.Task, blockers facts.Blockers) {
	approved = facts.Filter(tasks, func(t steps.Task) bool {
		if d.Run.Approval.Covers(steps.Unapproved(d.State, t), t.Node.PlannedAs()) {
			return true
		}
		_, shut := d.check(new(d.draft(t)), t.Node, nil)
		blockers = append(blockers, shut.If(withoutApproval(shut) == nil)...)
		return withoutApproval(shut) != nil
	})
	if blockers == nil {
		return approved, nil
	}
	if !slices.ContainsFunc(d.Active(), func(n *facts.Node) bool { return n.InTurn() && d.Concerns(n) }) {
		d.end(events.Halted, events.NotApproved, blockers)
	}
	return slices.DeleteFunc(approved, ops.Opens), blockers
}

func withoutApproval(blockers facts.Blockers) facts.Blockers {
	return facts.Filter(blockers, func(b facts.Blocker) bool { return b.Check != guard.CheckApproval })
}

// Propose requests a task without asking the guard first, if preflight has passed. It takes the place of one on its node that nobody has claimed.
func Propose(s *facts.State, now time.Time, t steps.Task) []events.Event {
	d, before := &decision{State: s, now: now.UTC()}, cmp.Or(t.Node, &facts.Node{}).Step
	free := s.Run.Active() && s.Run.Result == nil && (before == nil || !before.Running) && !s.AnyInFlight(events.Lock)
	if free && d.earlierSteps() == nil && d.preflight() == nil {
		if before != nil {
			d.say(t.Node, events.StepRejected{StepRef: before.Ref(), Code: events.StaleRequest, Reason: "another step was proposed"})
		}
		d.say(t.Node, d.draft(t))
	}
	return d.batch
}
