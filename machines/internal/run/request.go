package run

import (
	"cmp"
	"reflect"
	"strings"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/machines/internal/facts"
	"github.com/pawl/pawl/machines/internal/preflight"
)

const (
	// defaultTimeout is how long a run waits for one thing, and managedTimeout how long where that may be a provider's update.
	defaultTimeout, managedTimeout = desired.Duration(5 * time.Minute), desired.Duration(time.Hour)
	// machinesTimeout is where it may be for machine-controller to drain one server and have the next join.
	machinesTimeout = desired.Duration(30 * time.Minute)
	// maxChanges caps the list of those in one event.
	maxChanges = 200
)

// request starts a run, or refuses the manifest and leaves the last one in force.
func (d *decision) request(in events.Event, want events.Desired) {
	if d.AnsweredRequest(in.ID) {
		return
	}
	goal := cmp.Or(want.Goal, events.GoalApply)
	manifest, problems := preflight.Request(d.State, want)
	if problems != nil {
		d.answer(in.ID, nil, want.Refuse(problems))
		return
	}
	for _, stop := range []events.Result{
		{Blockers: preflight.Downgrade(d.State, goal, manifest.Kubernetes).Publish()},
		{Blockers: preflight.Takeover(d.State, want.Approval).Publish(), Code: events.NotApproved},
	} {
		if stop.Blockers != nil {
			d.answer(in.ID, nil, want.RefuseFor(stop))
			return
		}
	}
	if d.Run.Active() {
		d.answer(in.ID, nil, events.RunFinished{Result: events.Result{Outcome: events.Superseded}})
	}
	d.start(in.ID, d.describe(goal, want, manifest))
	if want.Approval != nil {
		d.say(nil, events.RunApproved{Work: want.Approval.Work})
	}
	d.enrol(manifest)
	// Their executor may have died with the run before, so offer them again.
	for _, st := range d.Steps() {
		d.say(st.Node, st.StepRequested)
	}
}

// describe returns a run's first event. Only an apply and a restore change the manifest in force. Any other run
// works from the manifest that it was given, for its hosts and logins, and then puts the one in force back.
func (d *decision) describe(goal events.Goal, want events.Desired, manifest *desired.Cluster) events.RunStarted {
	start := events.RunStarted{
		Goal: goal, Generation: d.Generation, Digest: events.Digest(manifest), Manifest: *manifest, Timeout: cmp.Or(want.Timeout, defaultTimeout), Actor: want.Actor, Options: want.Options,
	}
	start.Manifest.Workers, start.Temporary = nil, start.Digest != d.Digest && goal != events.GoalApply && goal != events.GoalRestore
	if manifest.Cloud.Managed() {
		start.Timeout = cmp.Or(want.Timeout, managedTimeout)
	} else if want.CreateMachineDeployments || want.UpgradeMachineDeployments {
		start.Timeout = cmp.Or(want.Timeout, machinesTimeout)
	}
	if start.Digest != d.Digest && !start.Temporary {
		start.Generation++
	}
	if d.Generation > 0 && !start.Temporary {
		changes := desired.Diff(d.InForce(), manifest)
		start.Changes = events.Head(changes[:min(len(changes), maxChanges)])
		start.MoreChanges = len(changes) - len(start.Changes)
	}
	return start
}

func (d *decision) start(cause string, start events.RunStarted) {
	start.Format = format
	d.emit(events.Event{Source: events.Controller, Run: events.Digest(cause, d.now, d.Sequence), Cause: cause, Data: start}, nil)
}

// enrol ties each host of the manifest to a node, and drops the other nodes.
func (d *decision) enrol(manifest *desired.Cluster) {
	known := map[events.Place]*facts.Node{}
	for _, n := range d.Nodes {
		if n.State != events.Removed && (!n.Unlisted || known[n.Place] == nil) {
			known[n.Place] = n
		}
	}
	var declared []events.Declaration
	kept := map[*facts.Node]bool{}
	for _, want := range events.DeclarationsOf(manifest) {
		place := events.PlaceIn(manifest, want.Host)
		switch n := known[place]; {
		case n == nil:
			want.ID = d.newID(place)
			declared = append(declared, want)
		case n.Unlisted || n.Role != want.Role || n.Zone != want.Zone || !reflect.DeepEqual(n.Host, want.Host):
			want.ID = n.ID
			declared = append(declared, want)
		}
		kept[known[place]] = true
	}
	var dropped []string
	for _, n := range d.Nodes {
		if providers := d.Managed && n.Host.Address == "" && n.Host.Server != ""; !n.Unlisted && !kept[n] && !providers {
			dropped = append(dropped, n.ID)
		}
	}
	for _, part := range events.Chunks(dropped) {
		d.say(nil, events.NodesDropped{Nodes: part})
	}
	d.declare(declared...)
}

func (d *decision) declare(nodes ...events.Declaration) {
	for _, part := range events.Chunks(nodes) {
		d.say(nil, events.NodesDeclared{Nodes: part})
	}
}

// succeed declares a new node in the place of a listed one that was removed.
func (d *decision) succeed(old *facts.Node) {
	d.declare(events.Declaration{ID: d.newID(old.Place), Role: old.Role, Host: old.Host, Pool: old.Pool, Zone: old.Zone, Replaces: old.ID})
}

// newID returns an id that no node has had, though one stood in the same place.
func (d *decision) newID(place events.Place) string {
	for life := 0; ; life++ {
		if id := "n" + events.Digest(d.Name, place, life); d.Node(id) == nil {
			return id
		}
	}
}

// A pause is kept on the control planes, so that it holds runs from every store. Each
// log and each control plane has the latest [events.PauseMark] that has reached it.
// Probes and renewals carry marks between them, and the later mark always wins.

// obey takes an operator's word to pause, resume or stop, or the refusal of a request.
func (d *decision) obey(in events.Event) {
	if d.AnsweredRequest(in.ID) {
		return
	}
	switch word := in.Data.(type) {
	case events.Paused:
		// A long reason is no reason not to pause.
		word.At, word.Reason = d.PauseMark.Stamp(d.now, word.At), strings.ToValidUTF8(word.Reason[:min(len(word.Reason), events.MaxNamed)], "")
		in.Data = word
	case events.Resumed:
		word.At = d.PauseMark.Stamp(d.now, word.At)
		in.Data = word
	}
	d.answer(in.ID, nil, in.Data)
	if _, stop := in.Data.(events.Interrupted); stop && d.Run.Active() {
		d.end(events.Halted, events.RunInterrupted, nil)
	}
}

// heedPlanes logs a pause or resume that probes have found. It waits for the run's
// first look at every control plane, since one may have missed a resume.
func (d *decision) heedPlanes(observed *facts.Node) {
	var latest events.PauseMark
	for _, n := range d.Planes() {
		seen := n.Seen.After(d.Run.Started.Sequence)
		if !observed.IsPlane() || !seen && n.Seen.Round != "" {
			return
		}
		if mark := d.PauseOn(n); seen && mark.Overrules(latest) {
			latest = mark
		}
	}
	d.heed(latest)
}

// Heed returns the event for a mark that a control plane has shown, if that is news.
func Heed(s *facts.State, now time.Time, mark events.PauseMark) []events.Event {
	d := &decision{State: s, now: now.UTC()}
	d.heed(mark)
	return d.batch
}

func (d *decision) heed(mark events.PauseMark) {
	switch {
	case !mark.Overrules(d.PauseMark):
	case mark.Paused:
		d.answer("", nil, events.Paused{Reason: mark.Reason, Actor: mark.Actor, At: mark.At})
	case d.Paused != nil:
		d.answer("", nil, events.Resumed{Actor: mark.Actor, At: mark.At})
	}
}
