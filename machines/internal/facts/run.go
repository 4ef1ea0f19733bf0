package facts

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/pawl/pawl/events"
)

// A Run is the work on one request.
type Run struct {
	ID string
	// Request is the id of the event that asked for it.
	Request string
	// Goal is as Asked, except that a restore is an apply with an origin.
	Goal, Asked events.Goal
	Actor       events.Actor
	Timeout     time.Duration
	Options     events.Options
	// Format is that of its events.
	Format int
	// Approval is nil unless the run is to keep to a plan.
	Approval Approval
	// Progressed is when it started or a step last ended. Waits are timed from then.
	Started, Progressed events.Moment
	// Changed is set once preflight is over: a step has started, other than a lock, first aid or a new server.
	Changed bool
	// Done has the steps that have succeeded, and Proven the operations that have on some worker.
	Done, Proven map[events.Step]bool
	// ByPolicy counts the nodes that the remediation policy has taken.
	ByPolicy int
	Attempts map[Attempt]Tries
	Blockers []events.Blocker
	Failures []events.Failure
	// Archive is a restore's.
	Archive events.ArchiveFacts
	// Result is set once the run is ending, and Finished once it has ended.
	Result   *events.Result
	Finished bool

	// restored is set once a restore is past putting its origin in place.
	restored bool
	// turnEnded is the event at which a turn last ended. recentTurns ends with its node.
	turnEnded   uint64
	recentTurns []*Node
}

// Active reports whether there is a run, and it has not finished.
func (r *Run) Active() bool { return r != nil && !r.Finished }

// Tried reports whether the run has started a step on a node.
func (r *Run) Tried(step events.Step, n *Node) bool {
	return r.Attempts[Attempt{Subject: n.ID, Step: step}].Count > 0
}

// History is what earlier runs mean for the next.
type History struct {
	// Refused and Drift are what has been noted since the latest run began.
	Refused *events.Refusal
	Drift   events.Drifted
	// Unasked counts the latest runs that the manifest's policy started in a row.
	Unasked int
	// Narrowed is set if an operator chose to leave some of the manifest's work undone.
	Narrowed bool
	// BackupTried and BackedUp are when a backup to the manifest's destination last began, and last succeeded.
	BackupTried, BackedUp time.Time
	// beforeBackup is the run before the latest, if that is a backup.
	beforeBackup *Run
}

// LastChange is the latest run that was not a backup. Those have no bearing on the next run.
func (s *State) LastChange() *Run {
	if s.Run != nil && s.Run.Goal == events.GoalBackup {
		return s.beforeBackup
	}
	return cmp.Or(s.Run, &Run{Result: &events.Result{Outcome: events.Done}})
}

// An Attempt names a piece of work that a run may try only so often.
type Attempt struct {
	Subject         string
	Step, Operation events.Step
	// settings tell new work from a retry: behind a proxy, they change with each node that comes or goes.
	settings string
}

// Tries is how often an [Attempt] was started, and how the last one failed.
type Tries struct {
	Count int
	Fault *events.Fault
}

// AttemptOf returns the piece of work that a request is a try at.
func AttemptOf(r *events.StepRequested) Attempt {
	switch {
	case r.Target != nil && r.NoProxy != nil && r.Step != events.FinishInit:
		return Attempt{r.Target.ID, r.Step, r.Operation, r.Settings[events.PartKubeProxy]}
	case r.Target != nil:
		return Attempt{Subject: r.Target.ID, Step: r.Step, Operation: r.Operation}
	case r.Order != nil:
		return Attempt{Subject: r.Reason, Step: r.Step} // each change of the balancer is work of its own
	case len(r.Hosts) > 0:
		// A large cluster is locked in parts, which differ in their last host.
		return Attempt{Subject: r.Hosts[len(r.Hosts)-1].ID, Step: r.Step}
	}
	return Attempt{Subject: r.Addon, Step: r.Step}
}

// Retriable reports whether a fault may pass.
func Retriable(f *events.Fault) bool { return f.Kind == events.Transient || f.Kind == events.Uncertain }

// A Step is one that was requested and has not ended.
type Step struct {
	events.StepRequested
	Node *Node // nil if it concerns the whole cluster
	Run  string
	// Since is when it was requested, and then when it started.
	Since    events.Moment
	Running  bool
	Progress string
	// Attached is set if the service that began it is gone, and another only watches its job.
	Attached bool
	// Verdict is the latest answer to a claim of it.
	Verdict events.Event
	// turnEnded is the run's as it was at the request, so that a claim is judged on
	// the same evidence however many other turns end meanwhile.
	turnEnded uint64
}

// Ref names the step in an event.
func (st *Step) Ref() events.StepRef { return events.StepRef{ID: st.ID, Step: st.Step} }

// Steps returns those in flight, in the order of the log.
func (s *State) Steps() []*Step {
	return slices.SortedFunc(maps.Values(s.InFlight), func(a, b *Step) int { return cmp.Compare(a.Since.Sequence, b.Since.Sequence) })
}

// AnyInFlight reports whether any of some kinds of step is requested or running.
func (s *State) AnyInFlight(kinds ...events.Step) bool {
	for _, st := range s.InFlight {
		if slices.Contains(kinds, st.Step) {
			return true
		}
	}
	return false
}

// Awaits reports whether a step with any of some effects is requested or running on the node.
func (n *Node) Awaits(effects ...events.Effect) bool {
	return n.Step != nil && n.Step.Effects.Has(effects...)
}

// FirstAid are the effects of the steps that only get a host's programs running again, and need no API.
var FirstAid = events.Effects{events.Revives, events.RollsBack, events.Renews}
