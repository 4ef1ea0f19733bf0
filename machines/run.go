package machines

import (
	"fmt"
	"slices"
	"time"

	"github.com/pawl/pawl/events"
)

// advance takes the run as far as the evidence allows.
func (d *decision) advance() {
	d.expireSteps()
	if d.run.active() && d.run.result == nil {
		d.pursue()
	}
	if d.run.active() && d.run.result != nil {
		d.wrapUp()
	}
}

func (d *decision) pursue() {
	if d.awaitEarlierSteps() {
		return
	}
	var blockers []blocker
	d.judgeWorkers()
	if !d.run.changed && !d.running(events.Lock) {
		blockers = d.survey()
	} else if d.run.changed && d.run.goal != events.GoalReset && !d.hosted && !d.planesOnly() && !d.restoring() {
		blockers = d.lateFindings()
	}
	switch {
	case d.running(events.Lock):
	case len(blockers) == 0:
		d.identify()
		blockers = append(d.remediate(), d.dispatch(d.work(d.now))...)
	case !anyOf(blockers, unseen, passing, unfit, conflict):
		// Consent cannot be spent without the API, which first aid may bring back.
		tasks, waits := d.work(d.now)
		tasks = slices.DeleteFunc(tasks, func(t task) bool { return !firstAid(t.step) })
		blockers = append(blockers, d.dispatch(tasks, waits)...)
	}

	blockers = append(blockers, d.diagnosis(blockers)...)
	if len(blockers) == 0 && len(d.steps) == 0 {
		// Whatever has kept its steps from being planned, a run is not done before its removals are.
		for _, n := range d.condemned() {
			blockers = append(blockers, block(passing, n, string(n.consent), "it has yet to be removed").fix("run the same command again"))
		}
	}

	switch {
	case d.run.result != nil:
	case anyOf(blockers, conflict):
		d.end(events.Result{Outcome: events.Refused, Code: events.ManifestConflict, Blockers: publish(blockers)})
	case anyOf(blockers, unfit):
		d.end(events.Result{Outcome: events.Failed, Code: events.PreflightFailed, Blockers: publish(blockers)})
	case len(blockers) == 0 && len(d.steps) == 0 && !d.full():
		d.succeed()
	case d.stuck(blockers):
		d.halt(blockers)
	default:
		d.announce(blockers)
		d.probe(blockers)
	}
}

// survey looks at everything before the first change, and returns what forbids it.
func (d *decision) survey() []blocker {
	if waits := d.unsurveyed(); waits != nil {
		return waits
	}
	d.giveUpLost()
	refusals := d.spendConsent()
	if waits := d.unsurveyed(); waits != nil {
		return waits
	}
	return append(refusals, d.preflight(d.now)...)
}

// identify records which cluster this is, as soon as one is in use.
func (d *decision) identify() {
	if d.planesOnly() || d.restoring() {
		return // their preflight does not show that the hosts are the manifest's cluster
	}
	if ca := d.clusterCA(); ca != d.ca {
		d.say(d.latest(), nil, events.ClusterIdentified{CA: ca})
	}
}

// dispatch requests each task whose gate is open, and returns all that blocks the rest.
func (d *decision) dispatch(tasks []task, blockers []blocker) []blocker {
	if limit := time.Duration(d.run.options.StopAfter); limit > 0 && d.due(d.run.started.time.Add(limit)) {
		all := len(tasks)
		if tasks = slices.DeleteFunc(tasks, opens); len(tasks) == 0 && all > 0 && len(d.steps) == 0 && !d.midway() {
			d.end(events.Result{Outcome: events.Halted, Code: events.OutOfTime})
		}
	}
	// Whether a step on a host is a live run's shows only on trying for the lock.
	contested := slices.ContainsFunc(blockers, func(b blocker) bool { return b.Check == "running" })
	free := slices.DeleteFunc(slices.Clone(tasks), func(t task) bool { return pausable(t.step) && !d.needsNoLock(t) })
	if (len(tasks) > len(free) || contested) && slices.ContainsFunc(d.restless(), unlocked) {
		// Say already what the tasks will wait for: status shows no more than this.
		// While the lock is out of reach, keep the evidence for that up to date.
		lock := do(events.Lock, nil, "become the only run that changes these hosts")
		waiting := len(d.gate(lock, d.now)) > 0
		for _, t := range tasks[:min(len(tasks), maxSteps)] {
			blockers = append(blockers, slices.DeleteFunc(d.conditions(t, d.now), func(b blocker) bool {
				return b.kind != unhealthy && (b.kind != unseen || !waiting)
			})...)
		}
		tasks = slices.Concat(free, []task{lock})
	}
	tasks, unapproved := d.keepToPlan(tasks)
	blockers = append(blockers, unapproved...)
	cause, room := d.latest(), maxSteps-len(d.steps)
	var shut int
	taken := map[*node]bool{}
	for _, t := range tasks {
		if room == 0 || shut == maxSteps || d.full() || d.run.result != nil {
			break
		}
		if taken[t.node] {
			continue
		}
		if reasons := d.gate(t, d.now); len(reasons) > 0 {
			blockers = append(blockers, reasons...)
			shut++
			continue
		}
		d.request(cause, t)
		taken[t.node] = true
		room--
	}
	return blockers
}

// firstAid tells that a step only gets a host's programs running again, and needs no API.
func firstAid(step events.Step) bool {
	return step == events.Restart || step == events.RollBack || step == events.RenewCertificates
}

// opens tells that a task would start on a further node.
func opens(t task) bool {
	if t.operation != "" {
		return t.node.operation == ""
	}
	return slices.Contains([]events.Step{events.Prepare, events.Join, events.Fetch, events.Snapshot, events.ConfigureKubeProxy,
		events.CreateServer, events.UpdateMaster}, t.step)
}

// midway tells that some node is between the start of its work and its verification.
func (s *State) midway() bool {
	return slices.ContainsFunc(s.inScope(), func(n *node) bool { return n.operation != "" || n.state == events.Joined || !s.hosted && !n.fresh() })
}

// stuck tells that the run has waited out its timeout with no step running.
func (d *decision) stuck(blockers []blocker) bool {
	for _, st := range d.steps {
		if st.running {
			return false
		}
	}
	patience := d.run.timeout
	for _, check := range d.manifest.Rollout.Checks {
		if _, passes := d.holding[check.Name]; passes {
			patience = max(patience, d.run.timeout+time.Duration(check.For))
		}
	}
	// A short timeout must not pass for a verdict on hosts that nobody has looked at.
	if len(d.steps) > 0 || !anyOf(blockers, passing, unhealthy) {
		patience += probeDeadline
	}
	if d.reading() {
		patience += archiveDeadline
	}
	// A node that an earlier run left unverified gets no first aid until its own time is up.
	for _, n := range d.restless() {
		if n.member() && n.state != events.Healthy && n.changed.Before(d.run.started.time) {
			patience = max(patience, n.changed.Add(d.run.timeout+aidGrace).Sub(d.run.progressed.time))
		}
	}
	return d.due(d.run.progressed.time.Add(patience))
}

func (d *decision) halt(blockers []blocker) {
	for _, st := range d.inFlight() {
		blockers = append(blockers, block(passing, st.node, "executor", "nobody has claimed %s", st.Step).
			fix("check that an executor service is running"))
	}
	for _, b := range blockers {
		if n := b.node; b.kind == unhealthy && n != nil && n.member() && n.fresh() && !d.full() {
			state, reason := d.shown(n, d.now)
			d.moveTo(n, state, reason)
		}
	}
	d.end(events.Result{Outcome: events.Halted, Code: codeOf(blockers), Blockers: publish(blockers)})
}

// announce logs what the run waits for, when that is news.
func (d *decision) announce(blockers []blocker) {
	var list []events.Blocker
	if anyOf(blockers, passing, unhealthy) {
		list = publish(blockers)
	}
	if !slices.EqualFunc(list, d.run.blockers, sameBlocker) {
		d.say(d.latest(), nil, events.RunBlocked{Blockers: list})
	}
}

func (d *decision) succeed() {
	reset := d.run.goal == events.GoalReset
	for _, n := range d.nodes {
		if d.full() {
			return
		}
		if n.dropped && (reset || !stray(n)) {
			d.moveTo(n, events.Removed, "it is in neither the manifest nor the cluster")
		}
	}
	if reset && d.ca != "" {
		d.say(d.latest(), nil, events.ClusterForgotten{CA: d.ca})
	}
	d.end(events.Result{Outcome: events.Done})
}

func (d *decision) end(result events.Result) {
	if d.run.result == nil {
		d.say(d.latest(), nil, events.RunEnding{Result: result})
	}
}

// wrapUp lets running steps end, unlocks the hosts, and finishes the run.
func (d *decision) wrapUp() {
	patient := func() bool { return !d.due(d.run.progressed.time.Add(unlockDeadline)) }
	for _, st := range d.steps {
		if !d.leftToItself(st) && (st.Step != events.Unlock || patient()) {
			return
		}
	}
	if d.holder != "" && len(d.steps) == 0 && patient() {
		d.request(d.latest(), do(events.Unlock, nil, "let the next run start at once"))
		return
	}
	d.relistLost()
	d.reinstate()
	result := *d.run.result
	if failures := d.run.failures; len(failures) > 0 {
		result.Failures = chunks(failures)[0]
	}
	d.say(d.latest(), nil, events.RunFinished{Result: result})
}

// expireSteps gives up on steps whose executor has fallen silent.
func (d *decision) expireSteps() {
	for _, st := range d.inFlight() {
		if st.running && d.due(st.since.time.Add(stepDeadline)) {
			d.abandon(st, fmt.Sprintf("no executor reported on it within %v", stepDeadline))
		}
	}
}

// RenewEvery is how often a [events.Renewal] is due.
const RenewEvery = 5 * time.Second

// Renewal returns what keeps the run's lock alive, and tells it of a pause or resume
// from another store. It is nil if the run neither holds a lock nor waits out a pause.
func (s *State) Renewal() *events.Renewal {
	switch {
	case !s.run.active():
	case s.holder != "":
		r := &events.Renewal{Owner: s.holder, Hosts: s.inquiry().Planes}
		if s.holder == s.run.id {
			r.Pause = s.pauseMark // its preflight has shown that the hosts are this cluster's
		}
		return r
	case s.paused != nil:
		return new(s.PauseRenewal())
	}
	return nil
}
