package machines

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

var goals = []events.Goal{events.GoalApply, events.GoalReset, events.GoalReboot, events.GoalBackup, events.GoalRestore, events.GoalRenew}

// desire starts a run, or refuses the manifest and leaves the last one in force.
func (d *decision) desire(in events.Event, want events.Desired) {
	if d.desires[in.ID] {
		return
	}
	manifest, problems := d.accept(want)
	if problems != nil {
		d.say(in.ID, nil, refuse(want, problems))
		return
	}
	goal := cmp.Or(want.Goal, events.GoalApply)
	if found := d.downgradeMidway(goal, manifest.Kubernetes); found != nil {
		d.say(in.ID, nil, refuseFor(want, events.Result{Blockers: publish(found)}))
		return
	}
	if found := d.unapprovedTakeover(want); found != nil {
		d.say(in.ID, nil, refuseFor(want, events.Result{Code: events.NotApproved, Blockers: publish(found)}))
		return
	}
	if d.run.active() {
		d.say(in.ID, nil, events.RunFinished{Result: events.Result{Outcome: events.Superseded}})
	}

	start := events.RunStarted{
		Goal:       goal,
		Generation: d.generation,
		Digest:     digestOf(manifest),
		Manifest:   *manifest,
		Timeout:    cmp.Or(want.Timeout, desired.Duration(defaultTimeout)),
		Actor:      want.Actor,
		Options:    want.Options,
	}
	start.Manifest.Workers = nil
	if want.Timeout == 0 && manifest.Cloud.Managed() {
		start.Timeout = desired.Duration(managedTimeout)
	}
	start.Temporary = start.Digest != d.digest && !changesManifest(goal)
	if start.Digest != d.digest && !start.Temporary {
		start.Generation++
	}
	if d.generation > 0 && !start.Temporary {
		changes := desired.Diff(d.InForce(), manifest)
		if len(changes) > 0 {
			start.Changes = chunks(changes[:min(len(changes), maxChanges)])[0]
		}
		start.MoreChanges = len(changes) - len(start.Changes)
	}
	d.start(in.ID, start)

	cause := d.latest()
	if want.Approval != nil {
		d.say(cause, nil, events.RunApproved{Work: want.Approval.Work})
	}
	d.enrol(cause, manifest)
	// Their executor may have died with the run before, so offer them again.
	for _, st := range d.inFlight() {
		d.say(cause, st.node, st.StepRequested)
	}
}

func (d *decision) start(cause string, start events.RunStarted) {
	d.emit(events.Event{Source: events.Controller, Run: digestOf(cause, d.now, d.sequence), Cause: cause, Data: start}, nil)
}

func refuse(want events.Desired, problems desired.Problems) events.DesiredRefused {
	sum := sha256.Sum256([]byte(want.Manifest))
	return events.DesiredRefused{Digest: cmp.Or(want.Digest, hex.EncodeToString(sum[:])), Problems: problems, Actor: want.Actor}
}

// refuseFor refuses a request for what would have stopped its run.
func refuseFor(want events.Desired, result events.Result) events.DesiredRefused {
	refused := refuse(want, problemsOf(result.Blockers))
	if result.Code == events.NotApproved {
		refused.Code = result.Code
	}
	return refused
}

func problemsOf(blockers []events.Blocker) (problems desired.Problems) {
	for _, b := range blockers {
		problems = append(problems, desired.Problem{Path: strings.TrimPrefix(b.Node+": "+b.Check, ": "), Message: b.Saw + "; " + b.Fix})
	}
	return problems
}

func (s *State) accept(want events.Desired) (*desired.Cluster, desired.Problems) {
	refuse := func(path, format string, args ...any) (*desired.Cluster, desired.Problems) {
		return nil, desired.Problems{{Path: path, Message: fmt.Sprintf(format, args...)}}
	}
	switch {
	case want.Manifest == "" && want.Digest != "":
		return refuse("", "no manifest with that digest is in the cluster's object store")
	case want.Goal != "" && !slices.Contains(goals, want.Goal):
		return refuse("", "the goal must be one of %s", list(goals))
	case want.Timeout < 0:
		return refuse("", "the timeout must not be negative")
	}
	manifest, err := desired.Parse([]byte(want.Manifest))
	var problems desired.Problems
	switch {
	case errors.As(err, &problems):
		return nil, problems
	case err != nil:
		return refuse("", "%v", err)
	case manifest.Name != s.name:
		return refuse("name", "it is %q, but the manifest was sent to cluster %q", manifest.Name, s.name)
	}
	// Its values and params may be secret, so it must not get as far as the log.
	if i := slices.IndexFunc(manifest.Addons, func(a desired.Addon) bool { return !a.Packed() }); i >= 0 {
		return refuse(fmt.Sprintf("addons[%d]", i), "names files or a chart, and a service opens neither: send the manifest with pawl apply --nats, or give the add-on as objects")
	}
	if problem := checkOptions(want, manifest); problem != "" {
		return refuse("", "%s", problem)
	}
	if problem := s.cloudConflict(manifest.Cloud); problem != "" {
		return refuse("cloud", "%s", problem)
	}
	return manifest, nil
}

// obey takes an operator's word to pause, resume or stop, or the refusal of one.
func (d *decision) obey(in events.Event) {
	if d.desires[in.ID] {
		return
	}
	d.say(in.ID, nil, d.stampPause(in.Data))
	if _, stop := in.Data.(events.Interrupted); stop && d.run.active() {
		d.end(events.Result{Outcome: events.Halted, Code: events.RunInterrupted})
	}
}

// written is the latest run's manifest as the log has it, without its workers.
func (s *State) written() desired.Cluster {
	m := s.manifest
	if s.borrowed {
		m.Endpoint.Host = ""
	}
	return m
}

// wholeManifest puts the workers back into it.
func (s *State) wholeManifest() *desired.Cluster {
	whole := s.written()
	for _, n := range s.listed() {
		if !n.isPlane() && n.pool == "" {
			whole.Workers = append(whole.Workers, n.host)
		}
	}
	return &whole
}

// enrol ties each host of the manifest to a node, and drops the other nodes.
func (d *decision) enrol(cause string, manifest *desired.Cluster) {
	known := map[place]*node{}
	for _, n := range d.nodes {
		if n.state != events.Removed && (!n.dropped || known[n.place] == nil) {
			known[n.place] = n
		}
	}
	var declared []events.Declaration
	kept := map[*node]bool{}
	for _, want := range declarations(manifest) {
		at := placeIn(manifest, want.Host)
		n := known[at]
		if n == nil {
			want.ID = d.newID(at)
			declared = append(declared, want)
			continue
		}
		want.ID, kept[n] = n.id, true
		if n.dropped || n.role != want.Role || n.zone != want.Zone || !reflect.DeepEqual(n.host, want.Host) {
			declared = append(declared, want)
		}
	}

	var dropped []string
	for _, n := range d.nodes {
		if !n.dropped && !kept[n] && (!d.hosted || n.host.Address != "" || n.host.Server == "") {
			dropped = append(dropped, n.id)
		}
	}
	for _, part := range chunks(dropped) {
		d.say(cause, nil, events.NodesDropped{Nodes: part})
	}
	for _, part := range chunks(declared) {
		d.say(cause, nil, events.NodesDeclared{Nodes: part})
	}
}

// declarations lists the hosts of a manifest, with no ids yet.
func declarations(manifest *desired.Cluster) []events.Declaration {
	var all []events.Declaration
	for _, h := range manifest.ControlPlane {
		all = append(all, events.Declaration{Role: events.ControlPlane, Host: h})
	}
	for _, h := range manifest.Workers {
		all = append(all, events.Declaration{Role: events.Worker, Host: h})
	}
	for _, pool := range manifest.Pools {
		for i, h := range manifest.PoolHosts(pool) {
			d := events.Declaration{Role: events.Worker, Host: h, Pool: pool.Name}
			if pool.ControlPlane {
				d.Role = events.ControlPlane
			}
			if len(pool.Zones) > 0 {
				d.Zone = pool.Zones[i%len(pool.Zones)]
			}
			all = append(all, d)
		}
	}
	return all
}

// newID returns an id that no node has had, though one stood in the same place.
func (s *State) newID(at place) string {
	for life := 0; ; life++ {
		if id := "n" + digestOf(s.name, at, life); s.byID[id] == nil {
			return id
		}
	}
}
