// Package run takes a cluster's inputs, and says which events follow. It asks preflight what is
// refused, the operations what is wanted and the guard what is allowed. It also ties each consent to its node.
package run

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/facts"
	"github.com/pawl/pawl/machines/internal/steps"
)

// maxBatch is the size past which a decision leaves the rest to the next.
const maxBatch = 700

// A decision changes the state only by emitting events, which is why a replay arrives at the same state.
type decision struct {
	*facts.State
	now   time.Time
	batch []events.Event
	wake  time.Time
	// unchanged are the nodes of the latest inputs, whose probes have said nothing new.
	unchanged []string
}

// Decide takes inputs in order, and returns the events that follow and when to decide again.
func Decide(s *facts.State, now time.Time, inputs []events.Event) ([]events.Event, time.Time) {
	d := &decision{State: s, now: now.UTC()}
	for _, in := range inputs {
		if !d.takeRepeat(in) {
			d.recordRepeats()
			d.take(in)
		}
	}
	d.recordRepeats()
	for _, st := range d.Steps() {
		if st.Running && d.due(st.Since.Time.Add(stepDeadline)) {
			d.abandon(st, fmt.Sprintf("no executor reported on it within %v", stepDeadline))
		}
	}
	if d.Run.Active() && d.Run.Result == nil {
		d.pursue()
	}
	if d.Run.Active() && d.Run.Result != nil {
		d.wrapUp()
	}
	return d.batch, d.wake
}

func (d *decision) take(in events.Event) {
	switch data := in.Data.(type) {
	case events.Desired:
		d.request(in, data)
	case events.Paused, events.Resumed, events.Interrupted, events.DesiredRefused:
		d.obey(in)
	case events.HostObserved:
		if n := d.Node(in.Node); n != nil && d.takesReport(data.AsOf, n.Step) && n.Seen.Takes(in.Cause, data.AsOf) {
			d.record(in, n)
			d.judge(n)
			d.heedPlanes(n)
			if mark, missing := d.MissingRun(n); missing && d.Manifest.History != nil && d.Run.Active() {
				d.say(nil, events.RunMissing{RunMark: mark})
			}
		}
	case events.ClusterObserved:
		if d.takesReport(data.AsOf, nil) && d.Cluster.Takes(in.Cause, data.AsOf) {
			d.record(in, nil)
		}
	case events.CloudObserved:
		if d.Run != nil && in.Source == events.CloudSource(d.Provider) && d.cloudAsked() && in.Cause == d.Cloud.Round {
			d.observeCloud(in, data)
		}
	case events.StepClaimed:
		d.claim(in, data.StepRef)
	case events.StepProgressed:
		if st := d.InFlight[data.ID]; st != nil && st.Running && st.Progress != data.Message && !d.AnsweredClaim(in.ID) {
			in.Cause = in.ID // so that a replay knows which report this was
			d.record(in, st.Node)
		}
	case events.StepFinished:
		if st := d.InFlight[data.ID]; st != nil && st.Running && st.Service() == in.Source {
			d.finish(in, st, data)
		}
	}
}

// Note returns events that belong to no run, though one may be in progress.
func Note(s *facts.State, now time.Time, notes ...events.Data) (batch []events.Event) {
	for _, data := range notes {
		e := events.Event{Source: events.Controller, Cluster: s.Name, Time: now.UTC(), Sequence: s.Sequence + 1, ID: eventID("", s.Sequence+1), Data: data}
		Apply(s, e)
		batch = append(batch, e)
	}
	return batch
}

// takesReport reports whether an observation can be of use. One that nobody asked for lacks what preflight
// needs, says nothing of a node that a step is changing, and must not be from the future.
func (d *decision) takesReport(asOf events.Moment, st *facts.Step) bool {
	return asOf.Sequence == 0 || d.Run.Active() && d.Run.Changed && (st == nil || !st.Running) && asOf.Sequence <= d.Sequence && !asOf.Time.After(d.now)
}

// say emits an event of the controller's own, about a node if n is not nil. What was said last is its cause.
func (d *decision) say(n *facts.Node, data events.Data) { d.answer(d.latest(), n, data) }

func (d *decision) answer(cause string, n *facts.Node, data events.Data) {
	d.emit(events.Event{Source: events.Controller, Cause: cause, Data: data}, n)
}

// record emits a fact that a service reported.
func (d *decision) record(in events.Event, n *facts.Node) {
	d.emit(events.Event{Source: in.Source, Cause: in.Cause, Data: in.Data}, n)
}

func (d *decision) emit(e events.Event, n *facts.Node) {
	if e.Run == "" && d.Run.Active() {
		e.Run = d.Run.ID
	}
	e.Cluster, e.Time, e.Sequence, e.ID = d.Name, d.now, d.Sequence+1, eventID(e.Run, d.Sequence+1)
	if n != nil {
		e.Node, e.NodeName = n.ID, n.Name()
	}
	Apply(d.State, e)
	d.batch = append(d.batch, e)
}

// eventID includes the run, so that ids on hosts never repeat when a log is lost.
func eventID(run string, sequence uint64) string {
	return cmp.Or(run, "log") + "-" + strconv.FormatUint(sequence, 10)
}

// latest returns the id of the last event of this decision, or of the run's start.
func (d *decision) latest() string {
	if len(d.batch) > 0 {
		return d.batch[len(d.batch)-1].ID
	}
	return eventID(d.Run.ID, d.Run.Started.Sequence)
}

// due reports whether a deadline has passed, and if not, asks to be woken then.
func (d *decision) due(deadline time.Time) bool {
	if d.now.Before(deadline) && (d.wake.IsZero() || deadline.Before(d.wake)) {
		d.wake = deadline
	}
	return !d.now.Before(deadline)
}

// full reports whether the batch has no more room, and if so, asks for another decision.
func (d *decision) full() bool {
	if len(d.batch) >= maxBatch {
		d.wake = d.now
	}
	return len(d.batch) >= maxBatch
}

// fire logs the transition that an event of the node machine makes, if it makes one.
func (d *decision) fire(n *facts.Node, event facts.Event, reason string) {
	if (event == facts.Pass || event == facts.Fail) && !n.Member() {
		d.fire(n, facts.Adopt, reason)
	}
	if to, allowed := d.After(n, event); allowed && to != n.State {
		d.say(n, events.NodeMoved{Event: string(event), From: n.State, To: to, Reason: reason})
	}
	if recovered(n) {
		d.say(n, events.NodeSpared{})
	}
}

// recovered reports whether the policy's reason to remove a node is gone. Another run may have mended it before this one had the lock.
func recovered(n *facts.Node) bool {
	return n != nil && n.State == events.Healthy && n.Consent == events.ByPolicy && !n.InTurn() && n.Step == nil
}

// judge fires the event that a node's latest probe calls for.
func (d *decision) judge(n *facts.Node) {
	if event, reason := d.Shown(n, d.now); event != "" {
		d.fire(n, event, reason)
	}
}

// format is that of the events which this package writes.
const format = 2

// Apply folds the next event of a log into the state.
//
// Format 1 left three things unsaid, which are filled in here: a step's effects, that a node
// was spared, and what followed from a cloud's answer. Its stored samples pin the result.
func Apply(s *facts.State, e events.Event) {
	old := s.Run != nil && s.Run.Format < format
	if r, ok := e.Data.(events.StepRequested); ok && old && r.Effects == nil {
		r.Effects = steps.Effects(s, &r)
		e.Data = r
	}
	s.Apply(e)
	if _, ok := e.Data.(events.NodeMoved); ok && old && recovered(s.Node(e.Node)) {
		e.Data = events.NodeSpared{}
		s.Apply(e)
	} else if seen, ok := e.Data.(events.CloudObserved); ok && old && seen.Fault == nil && !s.Managed {
		e.Data = events.ServersAssigned{Servers: assignments(s)}
		s.Apply(e)
		e.Data = events.ServersMissing{Nodes: unaddressable(s, e.Time)}
		s.Apply(e)
	}
}
