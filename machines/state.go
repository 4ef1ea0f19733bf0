// Package machines decides what may happen to a cluster. It has no I/O, clock
// or randomness: time and facts arrive as arguments, and events come out.
//
// A [State] is a fold over a cluster's log. [State.Apply] replays what was
// recorded, [State.Decide] says what follows from new inputs, and
// [State.Preview] does so on a copy to make a plan.
package machines

import (
	"maps"
	"slices"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// State is all that is known of one cluster. It is not safe for concurrent use.
type State struct {
	name     string
	sequence uint64
	// ca is the cluster that the log remembers, until it is reset.
	ca string
	// epoch is that of its latest lineage, and blinded the event before which nothing seen counts.
	epoch   int64
	blinded uint64

	// manifest lacks its workers, which are among the nodes.
	manifest   desired.Cluster
	digest     string
	generation int
	derived    *settings
	// displaced is the manifest in force, whole, while manifest is a run's temporary one.
	displaced *desired.Cluster
	// provider is the manifest's cloud, and hosted tells that it runs the cluster.
	provider string
	hosted   bool
	// borrowed tells that the manifest's endpoint is filled in from the cloud.
	borrowed bool

	nodes   []*node
	byID    map[string]*node
	byPlace map[place]*node // listed nodes only
	sorted  *roster

	run   *run
	steps map[string]*step
	// beforeBackup is the last run that was none. backupTried and backedUp are when
	// one to the manifest's destination last began, and last succeeded.
	beforeBackup          *run
	backupTried, backedUp time.Time
	// holder is the run that may still be written on the hosts as their owner.
	holder string
	// paused is set during a pause, and pauseMark is the latest pause or resume.
	paused    *events.Paused
	pauseMark events.PauseMark

	// refused and drift are what has been noted since the run began.
	refused *events.Refusal
	drift   events.Drifted
	// unasked counts the latest runs that the manifest's policy started in a row.
	unasked int
	// narrowed tells that an operator chose to leave some of the manifest's work undone.
	narrowed bool

	cluster   evidence[events.ClusterObserved]
	census    []string
	inherited []events.Inherited
	// holding is since when each of the operator's checks has been seen to pass.
	holding map[string]time.Time
	// shaken is the event that last voided what is known of etcd and the API.
	shaken uint64

	cloud evidence[events.CloudObserved]
	// stirred is the event that last put anything in that out of date.
	stirred uint64
	// deleted has the ids of the servers that pawl has deleted, which a cloud may
	// list for a while, and the names of the add-ons.
	deleted map[string]bool

	// desires and claims are the inputs already answered, by id. Reports of
	// progress count as claims, and both are forgotten after the next run.
	desires           map[string]bool
	claims, oldClaims map[string]bool
}

// New returns the state of a cluster whose log is empty.
func New(cluster string) *State {
	return &State{
		name:    cluster,
		byID:    map[string]*node{},
		byPlace: map[place]*node{},
		steps:   map[string]*step{},
		holding: map[string]time.Time{},
		desires: map[string]bool{},
		claims:  map[string]bool{},
		deleted: map[string]bool{},
	}
}

func (s *State) answered(claim string) bool { return s.claims[claim] || s.oldClaims[claim] }

// A moment is a place in the log.
type moment struct {
	sequence uint64
	time     time.Time
}

func momentOf(e events.Event) moment { return moment{e.Sequence, e.Time} }

type run struct {
	id string
	// goal is as asked, except that a restore is an apply with an origin.
	goal, asked events.Goal
	actor       events.Actor
	// request is the id of the event that asked for it.
	request string
	limit   desired.Duration
	timeout time.Duration
	options events.Options
	// approval is nil unless the run is to keep to a plan.
	approval approval
	started  moment
	// progressed is when it started or a step last ended. Gates are timed from then.
	progressed moment
	// changed tells that preflight is over: some step has started, other than a lock, first aid or a new server.
	changed bool
	// done has the steps that succeeded, or for an operation, on how many workers it was verified.
	done map[events.Step]int
	// vacated is the event at which an operation last ended, and lately has its
	// node and those before it.
	vacated  uint64
	lately   []*node
	replaced int
	attempts map[attempt]tries
	blockers []events.Blocker
	failures []events.Failure
	// archive is a restore's, and restored tells that the run is past putting its origin in place.
	archive  events.ArchiveFacts
	restored bool
	// result is set once the run is ending, and finished once it has ended.
	result   *events.Result
	finished bool
}

func (r *run) active() bool { return r != nil && !r.finished }

// An attempt names a piece of work that a run may try only so often.
type attempt struct {
	node            string
	step, operation events.Step
	// settings tell new work from a retry: behind a proxy, they change with each node that comes or goes.
	settings string
}

type tries struct {
	count int
	fault *events.Fault
}

// A step is one that was requested and has not ended.
type step struct {
	events.StepRequested
	node *node // nil if it concerns the whole cluster
	run  string
	// since is when it was requested, and then when it started.
	since moment
	// vacated is the run's as it was at the request, so that a claim is judged on
	// the same evidence however many other nodes finish meanwhile.
	vacated  uint64
	running  bool
	progress string
	// attached tells that the executor which began it is gone, and another only watches its job.
	attached bool
}

func (st *step) ref() events.StepRef { return events.StepRef{ID: st.ID, Step: st.Step} }

// inFlight returns the steps in the order of the log.
func (s *State) inFlight() []*step {
	return slices.SortedFunc(maps.Values(s.steps), func(a, b *step) int {
		return int(a.since.sequence) - int(b.since.sequence)
	})
}

// idle returns a copy of s with no run and nothing in flight.
func (s *State) idle() *State {
	c := New(s.name)
	c.sequence, c.ca, c.epoch, c.paused, c.pauseMark = s.sequence, s.ca, s.epoch, s.paused, s.pauseMark
	if s.run != nil {
		last := s.lastChange()
		c.run = &run{goal: last.goal, options: last.options, limit: s.run.limit, result: last.result, finished: true}
	}
	c.manifest, c.displaced, c.digest, c.generation = s.manifest, s.displaced, s.digest, s.generation
	c.provider, c.hosted, c.borrowed, c.deleted = s.provider, s.hosted, s.borrowed, maps.Clone(s.deleted)
	for _, n := range s.nodes {
		twin := *n
		twin.step = nil
		c.nodes = append(c.nodes, &twin)
		c.byID[n.id] = &twin
		if !n.dropped {
			c.byPlace[n.place] = &twin
		}
	}
	return c
}
