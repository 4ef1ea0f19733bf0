package machines

import (
	"slices"
	"time"

	"github.com/pawl/pawl/events"
)

// evidence is the latest answer of a probe, and the round that will replace it.
type evidence[T any] struct {
	facts T
	// asOf is when the facts were asked for: they are no older than that.
	asOf moment
	// answered is when they came.
	answered time.Time
	round    string
	asked    moment
}

func (ev *evidence[T]) ask(request events.Event) { ev.round, ev.asked = request.ID, momentOf(request) }

func (ev *evidence[T]) answer(e events.Event, facts T) {
	ev.facts, ev.asOf, ev.answered, ev.round = facts, ev.asked, e.Time, ""
}

// after tells that the facts were asked for after an event of the log.
func (ev *evidence[T]) after(sequence uint64) bool { return ev.asOf.sequence > sequence }

// good tells that the facts are after an event, and recent enough for a gate.
func (ev *evidence[T]) good(sequence uint64, now time.Time) bool {
	return ev.after(sequence) && now.Sub(ev.asOf.time) < maxAge
}

// awaits tells that round is the one being waited for, and still of use.
func (ev *evidence[T]) awaits(round string, voided uint64) bool {
	return round != "" && round == ev.round && ev.asked.sequence > voided
}

func (d *decision) observeHost(in events.Event) {
	n := d.byID[in.Node]
	if n == nil || !n.seen.awaits(in.Cause, n.voided) {
		return
	}
	d.record(in, n)
	state, reason := d.shown(n, d.now)
	d.moveTo(n, state, reason)
	if n.isPlane() {
		d.heedPlanes()
	}
}

// shown returns the state that the latest evidence puts a node in, and why.
func (s *State) shown(n *node, now time.Time) (events.NodeState, string) {
	h := n.facts()
	stage := h.Unfinished.Stage
	switch {
	case h.Fault != nil && !n.member():
		return n.state, "" // unknown is not absent
	case n.consent != "" && !s.stillThere(n) && !n.member():
		return n.state, ""
	case h.Fault == nil && stage == "" && len(h.Traces) == 0:
		if h.Prepared != "" {
			return events.Initialized, "the host is prepared and holds no cluster"
		}
		return events.Provisioned, "the host answers and holds no cluster"
	case stage != "" && (stage != events.ResetBegun || !n.member()):
		return events.Partial, "the host is marked " + string(stage)
	case s.superseded(h):
		return events.Partial, "the host holds the cluster as it was before a restore"
	case !n.member() && !s.belongs(h):
		return events.Partial, "the host holds files of a cluster that it is not a working part of"
	}
	ills := s.health(n)
	verifying := (n.state == events.Joined || n.state == events.Upgraded) && now.Before(n.changed.Add(s.run.timeout))
	switch {
	case len(ills) == 0:
		return events.Healthy, "the host is in the cluster and passes every check"
	case verifying && !s.verified(n): // no run waits for a check that it waives
		return n.state, ""
	default:
		return events.Unhealthy, ills[0].Check + ": " + ills[0].Saw
	}
}

// belongs tells that the host completed an init or join of this cluster. No
// file proves that alone: pawl's own unfinished ones are told by their mark.
func (s *State) belongs(h *events.HostObserved) bool {
	return h.Unfinished.Stage == "" && h.CA != "" && (s.ca == "" || h.CA == s.ca) && h.Enrolled
}

// disposable tells that the host holds an init of pawl's that nobody can have used.
func disposable(h *events.HostObserved) bool {
	return h.Unfinished.Stage == events.InitBegun || h.Unfinished.Stage == events.InitWaiting
}

// clusterCA returns the CA that the log remembers, or else
// the one on the first control plane that holds a cluster.
func (s *State) clusterCA() string {
	if s.ca != "" {
		return s.ca
	}
	for _, n := range s.planes() {
		if h := n.facts(); n.fresh() && h.CA != "" && !disposable(h) && (h.Plane != nil || h.Unfinished.Stage == "") {
			return h.CA
		}
	}
	return ""
}

// probe asks for the evidence that the blockers lack, and again for that
// which failed.
func (d *decision) probe(blockers []blocker) {
	var targets []events.Target
	var cluster, cloud, urgent bool
	asked := map[*node]bool{}
	for _, b := range slices.Concat(blockers, d.suspects(blockers)) {
		switch n := b.node; {
		case b.cloud || d.hosted || n != nil && !d.addressable(n):
			if d.clouded() && (n == nil || n.step == nil || b.cloud) {
				cloud, urgent = true, urgent || b.kind == unseen
			}
		case n == nil:
			cluster = cluster || lookAgain(d, &d.cluster, d.shaken, b)
		case !asked[n] && n.step == nil && lookAgain(d, &n.seen, n.voided, b):
			asked[n] = true
			targets = append(targets, d.target(n))
		}
	}
	if cloud && !d.full() {
		d.askCloud(urgent)
	}
	// The cluster's facts cost little more than a control plane's, and gates want both.
	if slices.ContainsFunc(targets, func(t events.Target) bool { return t.Role == events.ControlPlane }) {
		cluster = cluster || !d.cluster.awaits(d.cluster.round, d.shaken)
	}
	parts := chunks(targets)
	if len(parts) == 0 && cluster {
		parts = append(parts, nil)
	}
	cause := d.latest()
	for i, part := range parts {
		if d.full() {
			return
		}
		request := d.inquiry()
		request.Targets = part
		request.Cluster = cluster && i == 0
		if request.Cluster {
			request.Checks, part = d.manifest.Rollout.Checks, slices.Concat(part, request.Planes)
		}
		request.Wanted, request.Secrets = d.wantedSettings(part), d.settings().secrets
		request.Overrides = !d.run.changed && d.run.goal == events.GoalApply && len(d.settings().digests) > 0
		if request.Cluster && d.unchecked() {
			request.Origin = d.run.options.Origin
		}
		if request.Cluster && !d.run.changed {
			request.Census, request.Find = true, slices.Concat(d.run.options.Prune, d.run.options.Replace)
			request.Drains, request.Releases = d.drainSurvey(), d.wantedReleases()
		}
		d.say(cause, nil, request)
		d.due(d.now.Add(probeDeadline))
	}
}

// suspects are the control planes that were last seen before the API failed. One may have stopped since.
func (s *State) suspects(blockers []blocker) []blocker {
	if s.hosted || s.cluster.facts.API.OK || !slices.ContainsFunc(blockers, func(b blocker) bool { return b.node == nil && b.kind == unhealthy }) {
		return nil
	}
	var found []blocker
	for _, n := range s.voters() {
		if serves(n) && n.seen.asOf.sequence < s.cluster.asOf.sequence {
			found = append(found, awaiting(n))
		}
	}
	return found
}

// inquiry returns a request to a probe that names no target yet.
func (s *State) inquiry() events.ProbeRequested {
	request := events.ProbeRequested{Endpoint: s.manifest.Endpoint.Address(), CA: s.ca, Peer: s.peer(), Epoch: s.epoch, GroupBy: s.manifest.Rollout.GroupBy}
	for _, n := range slices.Concat(s.planes(), those(s.voters(), func(n *node) bool { return n.dropped })) {
		if s.addressable(n) {
			request.Planes = append(request.Planes, s.contact(n))
		}
	}
	return request
}

func lookAgain[T any](d *decision, ev *evidence[T], voided uint64, b blocker) bool {
	if ev.awaits(ev.round, voided) {
		return d.due(ev.asked.time.Add(probeDeadline))
	}
	if b.kind == unseen {
		return true
	}
	return d.due(ev.answered.Add(d.pause(ev.answered, minPause, maxPause)))
}

// pause is how long after an answer to ask again. It grows with the wait.
func (d *decision) pause(answered time.Time, least, most time.Duration) time.Duration {
	return min(max(answered.Sub(d.run.progressed.time)/8, least), most)
}
