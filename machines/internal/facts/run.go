package facts

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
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
	Approval events.WorkSet `json:"-"`
	// Previewed is set on a plan's copy, which waits for no window.
	Previewed bool `json:"-"`
	// Progressed is when it started or a step last ended. Waits are timed from then.
	Started, Progressed events.Moment
	// Changed is set once preflight is over: a step has started, other than a lock, first aid, or a new server or what that needs.
	Changed bool
	// CloudSetUp is set once the cloud has shown that it has what the servers need, so that it is not asked that each time.
	CloudSetUp bool
	// Done has the steps that have succeeded, and Proven the operations that have on some worker.
	Done, Proven map[events.Step]bool
	// Saved has the hops before which it has taken a snapshot.
	Saved map[events.Hop]bool `json:"-"`
	// ByPolicy counts the nodes that the remediation policy has taken.
	ByPolicy int
	Attempts map[Attempt]Tries `json:"-"`
	Blockers []events.Blocker
	Failures []events.Failure
	// Compared is of what belongs to no node, and Told is set once the log has all the differences.
	Compared Comparisons
	Told     bool
	// Missing are the runs that the control planes have shown it, and the log lacks.
	Missing []events.RunMark
	// Archive is a restore's.
	Archive events.ArchiveFacts
	// Result is set once the run is ending, and Finished once it has ended.
	Result   *events.Result
	Finished bool

	// restored is set once a restore is past putting its origin in place.
	restored bool
	// rotated is set once the last step of a rotation has started, so that the run begins no other.
	rotated bool
	// turnEnded is the event at which a turn last ended. recentTurns ends with its node.
	turnEnded   uint64
	recentTurns []*Node
	// mostNodes is the most that a MachineDeployment has had Ready at a version.
	mostNodes map[machineRoll]int
}

func (r *Run) Active() bool { return r != nil && !r.Finished }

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
	// LastBackup is when the last that succeeded began, wherever it went.
	LastBackup time.Time
	// Applied is set once an apply has brought the whole of the manifest in force.
	Applied bool
	// Deferred is set if an apply has left work for the next maintenance window.
	Deferred *Deferral
	// TroubledAt is when a node last turned unhealthy, or a look between runs found a blocker.
	TroubledAt time.Time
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
	// Hop tells one leg of an upgrade from the next.
	Hop events.Hop
	// Pass tells one round of a rotation from the next.
	Pass events.Pass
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
	switch hop := (events.Hop{Kubernetes: r.Version, Etcd: r.Etcd}); {
	case r.Target != nil && r.NoProxy != nil && r.Step != events.FinishInit:
		return Attempt{r.Target.ID, r.Step, r.Operation, hop, "", r.Settings[events.PartKubeProxy]}
	case r.Target != nil:
		return Attempt{Subject: r.Target.ID, Step: r.Step, Operation: r.Operation, Hop: hop, Pass: r.Rotation.Pass}
	case r.MachineDeployment != "":
		return Attempt{Subject: r.MachineDeployment, Step: r.Step, Hop: hop}
	case r.Order != nil:
		return Attempt{Subject: r.Reason, Step: r.Step} // each change of the balancer is work of its own
	case r.Rotation.Keys != "":
		return Attempt{Subject: events.Digest(r.Nodes), Step: r.Step, Pass: r.Rotation.Pass}
	case len(r.Hosts) > 0:
		// A large cluster is locked in parts, and any cluster again for each new host.
		return Attempt{Subject: events.Digest(r.Hosts), Step: r.Step}
	}
	return Attempt{Subject: r.Addon, Step: r.Step}
}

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

func (st *Step) Ref() events.StepRef { return events.StepRef{ID: st.ID, Step: st.Step} }

// Steps returns those in flight, in the order of the log.
func (s *State) Steps() []*Step {
	return slices.SortedFunc(maps.Values(s.InFlight), func(a, b *Step) int { return cmp.Compare(a.Since.Sequence, b.Since.Sequence) })
}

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

func (s *State) Resetting() bool { return s.Run != nil && s.Run.Goal == events.GoalReset }

// Applying reports whether the run is an apply, or a restore that goes on as one.
func (s *State) Applying() bool { return s.Run.Goal == events.GoalApply }

// PlanesOnly reports whether the run has nothing to do with workers.
func (s *State) PlanesOnly() bool {
	return s.Run != nil && (s.Run.Goal == events.GoalBackup || s.Run.Goal == events.GoalRenew)
}

// ChangesCluster reports whether the run may change what belongs to no one node.
func (s *State) ChangesCluster() bool { return s.Run.Asked == events.GoalApply && !s.RepairsOnly() }

// RepairsOnly reports whether the run is narrowed to repair.
func (s *State) RepairsOnly() bool {
	return slices.Equal(s.Run.Options.Only, []string{events.OnlyRepair})
}

// AppliesAll reports whether the run is to bring the whole of the manifest.
func (s *State) AppliesAll() bool {
	return s.Run.Asked == events.GoalApply && len(s.Run.Options.Only) == 0
}

// Selected reports whether the run may do more than repair on a node.
func (s *State) Selected(n *Node) bool { return n.SelectedBy(s.Run.Options.Only) && !s.Spares(n) }

// SelectedBy reports whether a run's --only takes the node in.
func (n *Node) SelectedBy(only []string) bool {
	return len(only) == 0 || n.Among(only) || n.IsPlane() && slices.Contains(only, events.OnlyControlPlane)
}

// Concerns reports whether the run repairs a node, and waits for it to be healthy.
func (s *State) Concerns(n *Node) bool {
	return s.Selected(n) || s.repairsAll() && !s.Spares(n) && (n.Member() || s.ToJoin(n) || n.State == events.Partial)
}

// ToJoin reports whether the run is to join a blank host. For one that was in the cluster before, that is repair.
func (s *State) ToJoin(n *Node) bool {
	return s.Applying() && (s.Selected(n) || s.repairsAll() && s.Returning(n) && !s.Spares(n))
}

func (s *State) repairsAll() bool { return slices.Contains(s.Run.Options.Only, events.OnlyRepair) }

// Returning reports whether a node, or the one before it, was in the cluster.
func (s *State) Returning(n *Node) bool { return n.Successor || slices.Contains(s.Census, n.Name()) }

// Alone reports whether the cluster has one node, whose pods have nowhere else to go.
func (s *State) Alone() bool { return len(s.Census) == 1 && len(s.InScope()) == 1 }

// Waived reports whether the run ignores a check on a node, or on the cluster if n is nil.
func (s *State) Waived(check string, n *Node) bool {
	return slices.ContainsFunc(s.Run.Options.Waivers, func(w events.Waiver) bool {
		return w.Check == check && (w.Node == events.Any || n == nil && w.Node == "cluster" || n != nil && n.Is(w.Node))
	})
}

// Unwaived returns the blockers that no waiver passes. Missing evidence cannot be waived.
func (s *State) Unwaived(blockers Blockers) Blockers {
	return Filter(blockers, func(b Blocker) bool { return b.Kind == Unseen || !s.Waived(b.Check, b.Subject) })
}

// BackupDestination is where the run's backups go, or nil.
func (s *State) BackupDestination() *desired.Backup {
	return cmp.Or(s.Run.Options.Backup, s.Manifest.Backup)
}

// scheduled reports whether a backup goes where those of the manifest in force do.
func (s *State) scheduled(to *desired.Backup) bool {
	policy := cmp.Or(s.Displaced, &s.Manifest).Backup
	return to != nil && policy != nil && to.To == policy.To
}
