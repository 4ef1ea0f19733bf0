package run

import (
	"cmp"
	"crypto/sha256"
	"fmt"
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
		d.answer(in.ID, nil, refusal(want, problems))
		return
	}
	for _, stop := range []events.Result{
		{Blockers: preflight.Downgrade(d.State, goal, manifest.Kubernetes).Publish()},
		{Blockers: preflight.Takeover(d.State, want.Approval).Publish(), Code: events.NotApproved},
	} {
		if stop.Blockers != nil {
			d.answer(in.ID, nil, Refusal(want, stop))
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
		Goal: goal, Generation: d.Generation, Digest: facts.Digest(manifest), Manifest: *manifest, Timeout: cmp.Or(want.Timeout, defaultTimeout), Actor: want.Actor, Options: want.Options,
	}
	start.Manifest.Workers, start.Temporary = nil, start.Digest != d.Digest && goal != events.GoalApply && goal != events.GoalRestore
	if manifest.Cloud.Managed() {
		start.Timeout = cmp.Or(want.Timeout, managedTimeout)
	}
	if start.Digest != d.Digest && !start.Temporary {
		start.Generation++
	}
	if d.Generation > 0 && !start.Temporary {
		changes := desired.Diff(d.InForce(), manifest)
		start.Changes = facts.Head(changes[:min(len(changes), maxChanges)])
		start.MoreChanges = len(changes) - len(start.Changes)
	}
	return start
}

func (d *decision) start(cause string, start events.RunStarted) {
	start.Format = format
	d.emit(events.Event{Source: events.Controller, Run: facts.Digest(cause, d.now, d.Sequence), Cause: cause, Data: start}, nil)
}

func refusal(want events.Desired, problems desired.Problems) events.DesiredRefused {
	return events.DesiredRefused{Digest: cmp.Or(want.Digest, fmt.Sprintf("%x", sha256.Sum256([]byte(want.Manifest)))), Problems: problems, Actor: want.Actor}
}

// Refusal refuses a request for what would have stopped its run.
func Refusal(want events.Desired, result events.Result) events.DesiredRefused {
	refused := refusal(want, Problems(result.Blockers))
	if result.Code == events.NotApproved {
		refused.Code = result.Code
	}
	return refused
}

// Problems words blockers as a manifest's problems.
func Problems(blockers []events.Blocker) (problems desired.Problems) {
	for _, b := range blockers {
		problems = append(problems, desired.Problem{Path: strings.TrimPrefix(b.Node+": "+b.Check, ": "), Message: b.Saw + "; " + b.Fix})
	}
	return problems
}

// enrol ties each host of the manifest to a node, and drops the other nodes.
func (d *decision) enrol(manifest *desired.Cluster) {
	known := map[facts.Place]*facts.Node{}
	for _, n := range d.Nodes {
		if n.State != events.Removed && (!n.Unlisted || known[n.Place] == nil) {
			known[n.Place] = n
		}
	}
	var declared []events.Declaration
	kept := map[*facts.Node]bool{}
	for _, want := range events.DeclarationsOf(manifest) {
		place := facts.PlaceIn(manifest, want.Host)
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
	for _, part := range facts.Chunks(dropped) {
		d.say(nil, events.NodesDropped{Nodes: part})
	}
	d.declare(declared...)
}

func (d *decision) declare(nodes ...events.Declaration) {
	for _, part := range facts.Chunks(nodes) {
		d.say(nil, events.NodesDeclared{Nodes: part})
	}
}

// succeed declares a new node in the place of a listed one that was removed.
func (d *decision) succeed(old *facts.Node) {
	d.declare(events.Declaration{ID: d.newID(old.Place), Role: old.Role, Host: old.Host, Pool: old.Pool, Zone: old.Zone, Replaces: old.ID})
}

// newID returns an id that no node has had, though one stood in the same place.
func (d *decision) newID(place facts.Place) string {
	for life := 0; ; life++ {
		if id := "n" + facts.Digest(d.Name, place, life); d.Node(id) == nil {
			return id
		}
	}
}
