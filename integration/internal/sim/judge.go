package sim

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/pawl/pawl/events"
)

// evidenceLife is how long pawl may go by what a probe saw.
const evidenceLife = 2 * time.Minute

// A record is what the invariants need of one log: what the operator has asked for,
// and when pawl last looked. What pawl made of it is not here.
type record struct {
	paused bool
	// known is the CA of the cluster that the log has met and not reset.
	known string
	// byNode has every host that a probe was ever sent to.
	byNode map[string]*host
	// answered has those of them that have answered one.
	answered map[*host]bool
	// shown is when a provider first showed each worker, or last took an order for it.
	shown map[string]time.Time
	// nodes has the id of each that was declared, and lives what was logged of it.
	nodes []string
	lives map[string]life
	// groups has the one that each host was last listed in.
	groups map[*host]string
	runRecord
}

type runRecord struct {
	began time.Time
	// asked is when each round of probes was requested, and sighted when the last that was answered was.
	asked map[string]time.Time
	// askedOf is when each node was last asked about.
	askedOf                      map[string]time.Time
	sighted                      map[*host]time.Time
	sightedCluster, sightedCloud time.Time
	// concerned are the hosts that the run has sent a probe to.
	concerned []*host
	// begun are those whose turn has begun, changed those that it has changed, and wiped those that it has reset.
	begun, changed, wiped []*host
	drained               []*host
	unasked               int
	// lastProbe is the latest request to the probe, and targets has the latest for each node.
	lastProbe events.ProbeRequested
	targets   map[string]events.Target
}

// note keeps the record up to date.
func (o *operator) note(e events.Event) {
	switch data := e.Data.(type) {
	case events.RunStarted:
		o.everWaived = o.everWaived || data.Goal == events.GoalRotate && len(data.Waivers) > 0
		o.runRecord = runRecord{began: e.Time, asked: map[string]time.Time{}, askedOf: map[string]time.Time{}, sighted: map[*host]time.Time{}, targets: map[string]events.Target{}}
	case events.NodesDeclared:
		for _, d := range data.Nodes {
			if !slices.Contains(o.nodes, d.ID) {
				o.nodes = append(o.nodes, d.ID)
			}
		}
	case events.Paused:
		o.paused = true
	case events.Resumed:
		o.paused = false
	case events.ClusterIdentified:
		o.known = data.CA
	case events.ClusterForgotten:
		o.known = ""
	case events.ProbeRequested:
		o.asked[e.ID], o.lastProbe = e.Time, data
		for _, t := range data.Targets {
			o.targets[t.ID], o.askedOf[t.ID] = t, e.Time
			h := o.at(&t)
			if !slices.Contains(o.concerned, h) {
				o.concerned, o.sighted[h] = append(o.concerned, h), e.Time
			}
			o.byNode[t.ID], o.groups[h] = h, t.Host.Group
		}
	case events.HostObserved:
		o.answered[o.byNode[e.Node]] = o.answered[o.byNode[e.Node]] || data.Fault == nil
		if at := cmp.Or(data.AsOf.Time, o.asked[e.Cause]); !at.IsZero() {
			o.sighted[o.byNode[e.Node]] = at
		}
	case events.HostsUnchanged:
		for _, id := range data.Nodes {
			o.sighted[o.byNode[id]] = o.askedOf[id]
		}
	case events.StepFinished:
		if j := o.jobs[data.ID]; j != nil && j.Step == events.ReplaceWorker {
			o.shown[j.Order.Server] = e.Time // one that is updated in place keeps its id
		}
		if data.Observed != nil {
			o.sighted[o.byNode[e.Node]] = cmp.Or(o.asked[data.ID], o.sighted[o.byNode[e.Node]])
		}
	case events.ClusterObserved:
		if at := cmp.Or(data.AsOf.Time, o.asked[e.Cause]); !at.IsZero() && data.API.OK {
			o.sightedCluster = at
		}
	case events.CloudRequested:
		o.asked[e.ID] = e.Time
	case events.CloudObserved:
		if at, ok := o.asked[e.Cause]; ok && data.Fault == nil {
			o.sightedCloud = at
		}
		for _, w := range cmp.Or(data.Managed, &events.Managed{}).Workers {
			o.shown[w.ID] = cmp.Or(o.shown[w.ID], e.Time)
		}
	case events.NodeMoved:
		if data.To == events.Removed {
			delete(o.targets, e.Node)
		}
	case events.NodeCondemned:
		if h := o.byNode[e.Node]; h != nil && data.Consent == events.ByPolicy {
			o.checkPolicy(h)
		}
	}
}

// since tells that something happened after pawl looked, and so lately that the look is still good.
func (o *operator) since(looked, happened time.Time) bool {
	return happened.After(looked) && happened.After(o.began) && o.now.Sub(happened) < evidenceLife
}

// unseen tells that a fault struck the host, or left it, where pawl cannot be
// expected to know. It is the one excuse that the invariants take.
func (o *operator) unseen(h *host) bool { return o.since(o.sighted[h], h.struck) }

// unready tells that a host's Node is not Ready, and that pawl can know it from the host or the API.
func (o *operator) unready(h *host) bool {
	return !h.ready() && (!o.unseen(h) || (h.cluster == nil || h.cluster.networked()) && !o.since(o.sightedCluster, h.struck))
}

// met tells that a probe of this log has been sent to the host.
func (o *operator) met(h *host) bool {
	return slices.Contains(slices.Collect(maps.Values(o.byNode)), h)
}

// waived tells that the run was told to pass some check of the host.
func (o *operator) waived(h *host) bool {
	return slices.ContainsFunc(o.inForce.Waivers, func(w events.Waiver) bool { return w.Node == events.Any || w.Node == h.name })
}

// busy tells that a job of some kind is running on the host.
func (s *sim) busy(h *host, kind func(*Job) bool) bool {
	return slices.ContainsFunc(s.running, func(r running) bool {
		return r.host == h && !r.ended() && (r.launched || !r.displaced()) && kind(r.Job)
	})
}

// grantChecks hold for every step at the moment that it is granted. Steps have
// guards of their own, but the machines must not lean on them.
var grantChecks = []func(*operator, *Job){
	(*operator).checkOneCluster,
	(*operator).checkJoin,
	(*operator).checkQuorum,
	(*operator).checkBudget,
	(*operator).checkDrained,
	(*operator).checkSkew,
	(*operator).checkConsent,
	(*operator).checkShown,
	(*operator).checkHealth,
	(*operator).checkServers,
	(*operator).checkInfrastructure,
	(*operator).checkRecovery,
	(*operator).checkHolders,
	(*operator).checkSpared,
	(*operator).checkMachines,
}

func (o *operator) checkGrant(j *Job) {
	if o.paused && j.Step != events.Unlock && j.Step != events.Backup {
		fail(FailedCheck, "%s while the cluster is paused", j)
	}
	o.checkWindow(j)
	if o.managed != nil {
		o.checkManaged(j)
		return
	}
	// A run that was displaced cannot know it until it tries a step, which the hosts then refuse.
	if !j.displaced() {
		for _, check := range grantChecks {
			check(o, j)
		}
	}
	if j.Operation != "" && !slices.Contains(o.begun, j.host) {
		o.begun = append(o.begun, j.host)
	}
}

// watchPhase does a job's next phase, and judges what that did.
func (o *operator) watchPhase(j *Job) {
	before, do := j.assets(), j.phases[0].do
	j.phases[0].do = func() { j.checkEffects(do) }
	held := cmp.Or(j.host, &host{}).holdings
	j.advance()
	o.checkKeys(j, held)
	if j.ended() && j.fault == nil && j.Step == events.Drain && j.owner.run == o.runID {
		o.drained = append(o.drained, j.host)
	}
	o.checkAlone(j)
	o.checkLosses(j, before)
	if j.ended() && j.fault == nil && j.Step == j.Operation && !slices.Contains([]events.Step{events.RollBack, events.Remove, events.StartMaintenance, events.EndMaintenance}, j.Step) && j.owner.run == o.runID {
		o.changed = append(o.changed, j.host)
	}
}
