// Package machines decides what may happen to a cluster. It has no I/O, clock
// or randomness: time and facts arrive as arguments, and events come out.
//
// A [State] is a fold over a cluster's log. [State.Apply] replays what was
// recorded, [State.Decide] says what follows from new inputs, and
// [State.Preview] does so on a copy to make a plan. The rules are in its internal packages.
package machines

import (
	"errors"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/machines/internal/facts"
	"github.com/pawl/pawl/machines/internal/run"
	"github.com/pawl/pawl/machines/internal/status"
	"github.com/pawl/pawl/machines/internal/steps"
	"github.com/pawl/pawl/machines/rollouts"
)

const (
	// MaxInputs is the most inputs that one call of [State.Decide] may take for its
	// batch to fit one atomic append. A [events.Desired] must come alone.
	MaxInputs = 100
	// RenewEvery is how often a [events.Renewal] is due.
	RenewEvery = 5 * time.Second
)

// State is all that is known of one cluster. It is not safe for concurrent use.
//
// The events that its methods return are already applied. If they cannot be stored, drop the state and replay the log.
type State struct {
	known *facts.State
	// lastSnapshot is the event that ended the latest.
	lastSnapshot uint64
	reading      *reading
	verifies     bool
	err          error
	amended      amendment
}

// New returns the state of a cluster whose log is empty.
func New(cluster string) *State { return &State{known: facts.New(cluster)} }

// Apply folds the next event of the log into the state. It decides nothing.
func (s *State) Apply(e events.Event) {
	s.readSnapshot(e)
	run.Apply(s.known, e)
}

// Decide takes inputs in order and returns the events that follow, and when to call it
// again if no input comes; zero means never. An input that was taken before changes nothing.
func (s *State) Decide(now time.Time, inputs ...events.Event) (batch []events.Event, wake time.Time) {
	return run.Decide(s.known, now, inputs)
}

// Recall returns the verdicts to announce again, for inputs that are claims already granted.
func (s *State) Recall(now time.Time, inputs ...events.Event) []events.Event {
	return run.Recall(s.known, now, inputs)
}

// Propose requests a step that the operations did not, on the node with an id or on the cluster. It is then
// claimed and judged like any other, which is how the simulation shows that safety does not rest on the planner.
func (s *State) Propose(now time.Time, node string, step, operation events.Step, item string) []events.Event {
	return run.Propose(s.known, now, steps.Task{Step: step, Node: s.known.Node(node), Operation: operation, Addon: item, MachineDeployment: item, Reason: "it was proposed"})
}

// Heed returns the event for a pause or resume that a control plane has shown, if that is news.
func (s *State) Heed(now time.Time, mark events.PauseMark) []events.Event {
	return run.Heed(s.known, now, mark)
}

// Issue returns the event for a credential that is about to be handed out.
func (s *State) Issue(now time.Time, credential events.CredentialIssued) []events.Event {
	return run.Note(s.known, now, credential)
}

// Planes returns a request to a probe that names the control planes of the latest run, and no target.
func (s *State) Planes() (events.ProbeRequested, error) {
	if k := s.known; k.Run == nil || k.Generation == 0 || len(k.Inquiry().Planes) == 0 {
		return events.ProbeRequested{}, errors.New("the log knows of no control plane that pawl can log in to: apply the cluster's manifest first")
	}
	return s.known.Inquiry(), nil
}

// Answered reports whether the log has the answer to an operator's message with this id.
func (s *State) Answered(id string) bool { return s.known.AnsweredRequest(id) }

// Running reports whether a run is in progress.
func (s *State) Running() bool { return s.known.Run.Active() }

// InForce returns the manifest of the latest apply or restore. It has no name if there has been none.
func (s *State) InForce() *desired.Cluster { return s.known.InForce() }

// Status describes the cluster as the events applied so far show it.
func (s *State) Status() events.Status { return status.Of(s.known) }

// Checked is [State.Status] as the latest run has seen it. It calls the cluster healthy
// only if that run probed every node, and found no work half done and no node down.
func (s *State) Checked() events.Status { return status.Checked(s.known) }

// Renewal returns what keeps the run's lock alive, and tells it of a pause or resume
// from another store. It is nil if the run neither holds a lock nor waits out a pause.
func (s *State) Renewal() *events.Renewal {
	switch k := s.known; {
	case !k.Run.Active():
	case k.LockHolder == k.Run.ID: // its preflight has shown that the hosts are this cluster's
		return &events.Renewal{Owner: k.LockHolder, Hosts: k.Contacts(k.Entrances()), Pause: k.PauseMark}
	case k.LockHolder != "":
		return &events.Renewal{Owner: k.LockHolder, Hosts: k.Contacts(k.Entrances())}
	case k.Paused != nil:
		return new(s.PauseRenewal())
	}
	return nil
}

// PauseRenewal returns what leaves the log's mark on the control planes that are
// known to be this cluster's. It names no host if there is nothing to leave.
func (s *State) PauseRenewal() events.Renewal {
	k := s.known
	ours := func(n *facts.Node) bool { return !k.PauseMark.At.IsZero() && (n.Locked || n.Member() && k.CA != "") }
	return events.Renewal{Pause: k.PauseMark, Hosts: k.Contacts(facts.Filter(k.Planes(), ours))}
}

// Watch begins a look at the cluster under the manifest in force, to be passed
// to [State.Notice]. It returns nil during a run, and if there is no cluster to keep.
func (s *State) Watch(now time.Time) *Preview {
	if k := s.known; k.Run == nil || k.Run.Active() || k.Displaced != nil || len(k.InFlight) > 0 || k.LastChange().Goal == events.GoalReset {
		return nil
	}
	p := s.preview(now)
	p.await(run.BeginLook(p.copy, now))
	return p
}

// Notice returns the events for what a look has shown to be new. Where the manifest allows it, it starts a run.
// What a rollout has left for the next window goes on only while its order is due.
func (s *State) Notice(now time.Time, p *Preview, order rollouts.Order) []events.Event {
	if p.since != s.known.Sequence {
		return nil // what was seen may be older than what has been logged since
	}
	p.Plan()
	look := p.look
	if order.Due {
		look.Order = order.ID
	}
	return run.Notice(s.known, now, look)
}
