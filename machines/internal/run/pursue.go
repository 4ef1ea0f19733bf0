package run

import (
	"slices"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/facts"
	"github.com/pawl/pawl/machines/internal/guard"
	"github.com/pawl/pawl/machines/internal/ops"
	"github.com/pawl/pawl/machines/internal/preflight"
	"github.com/pawl/pawl/machines/internal/steps"
)

const (
	// unlockDeadline is how long the end of a run waits to unlock the hosts.
	unlockDeadline = 45 * time.Second
	// archiveDeadline is how long a probe may take to read an archive.
	archiveDeadline = 45 * time.Minute
	// firstAidGrace is long enough to see that a node has failed, and to restart it.
	firstAidGrace = 2*MaxPause + ops.RestartAfter
)

// pursue takes the run as far as the evidence allows.
func (d *decision) pursue() {
	if d.awaitEarlierSteps() {
		return
	}
	d.judgeWorkers()
	blockers := d.preflight()
	switch {
	case d.AnyInFlight(events.Lock):
	case blockers == nil:
		// The preflight of a backup, a renewal or a restore does not show that the hosts are the manifest's cluster.
		if ca := d.ClusterCA(); ca != d.CA && !d.PlanesOnly() && !d.Restoring() {
			d.say(nil, events.ClusterIdentified{CA: ca})
		}
		d.tellDifferences()
		blockers = append(d.remediate(), d.rollPools()...)
		blockers = append(blockers, d.dispatch(ops.Plan(d.State, d.now))...)
	case blockers.All("ssh") && d.SetUpDue():
		// The firewall may be why the hosts are silent.
		tasks, waits := ops.Plan(d.State, d.now)
		tasks = facts.Filter(tasks, func(t steps.Task) bool { return steps.Has(d.State, t.Step, events.SetsUpCloud) })
		blockers = append(blockers, d.dispatch(tasks, waits.Only(facts.Unseen))...)
	case len(blockers.Only(facts.Unhealthy)) == len(blockers):
		// Consent cannot be spent without the API, which first aid or a change of the firewall may bring back.
		tasks, waits := ops.Plan(d.State, d.now)
		tasks = facts.Filter(tasks, func(t steps.Task) bool {
			return ops.IsFirstAid(d.State, t) || steps.Has(d.State, t.Step, events.SetsUpCloud)
		})
		blockers = append(blockers, d.dispatch(tasks, waits)...)
	}
	blockers = append(blockers, d.balancerFindings(blockers)...)
	if len(blockers)+len(d.InFlight) == 0 {
		// Whatever has kept its steps from being planned, a run is not done before its removals are.
		blockers = append(d.unrolled(), facts.Each(d.Condemned(), func(n *facts.Node) facts.Blockers {
			return facts.Block(facts.Temporary, n, string(n.Consent), "it has yet to be removed").Fix("run the same command again")
		})...)
	}

	switch {
	case d.Run.Result != nil:
	case blockers.Any(facts.Conflict):
		d.end(events.Refused, events.ManifestConflict, blockers)
	case blockers.Any(facts.Unfit):
		d.end(events.Failed, events.PreflightFailed, blockers)
	case len(blockers)+len(d.InFlight) == 0 && !d.full():
		d.conclude()
	case d.stuck(blockers), d.missesWindow(blockers), len(d.InFlight) == 0 && blockers.All(events.CheckOldKeys): // no wait restarts a pod
		d.halt(blockers)
	default:
		d.announce(blockers)
		d.probe(blockers)
	}
}

// preflight looks at everything before the first change, and after that at what it could not see then.
func (d *decision) preflight() facts.Blockers {
	switch {
	case d.Run.Changed:
		return preflight.Late(d.State)
	case d.AnyInFlight(events.Lock):
		return nil
	}
	if waits := preflight.Unsurveyed(d.State); waits != nil {
		return waits
	}
	d.giveUpLost()
	refusals := append(d.spend(events.ByPrune, d.Run.Options.Prune), d.spend(events.ByReplace, slices.Concat(d.Run.Options.Replace, d.spoiltSpares()))...)
	d.listSpares()
	if waits := preflight.Unsurveyed(d.State); waits != nil {
		return append(refusals.Only(facts.Conflict), waits...) // a consent that was just spent may hide these next time
	}
	return append(refusals, preflight.Check(d.State, d.now)...)
}

// stuck reports whether the run has waited out its timeout with no step running.
func (d *decision) stuck(blockers facts.Blockers) bool {
	r, patience := d.Run, d.Run.Timeout
	for _, st := range d.InFlight {
		if st.Running {
			return false
		}
	}
	for _, check := range d.Manifest.Rollout.Checks {
		if _, passes := d.PassingSince[check.Name]; passes {
			patience = max(patience, r.Timeout+time.Duration(check.For))
		}
	}
	// A short timeout must not pass for a verdict on hosts that nobody has looked at.
	if len(d.InFlight) > 0 || !blockers.Any(facts.Temporary, facts.Unhealthy) {
		patience += probeDeadline
	}
	if d.ReadingArchive() {
		patience += archiveDeadline
	}
	// A node that an earlier run left unverified, or that was rolled back, gets no first aid until its own time is up.
	for _, n := range d.Active() {
		if n.Member() && n.State != events.Healthy && (n.ChangedAt.Before(r.Started.Time) || n.Turn.Operation == events.RollBack) {
			patience = max(patience, n.ChangedAt.Add(r.Timeout+firstAidGrace).Sub(r.Progressed.Time))
		}
	}
	return d.due(r.Progressed.Time.Add(patience))
}

// missesWindow reports whether the run waits only for a window, and would time out before that opens.
func (d *decision) missesWindow(blockers facts.Blockers) bool {
	return len(d.InFlight) == 0 && blockers.All(events.CheckWindow) && d.Manifest.Rollout.NextWindow(d.now).After(d.Run.Progressed.Time.Add(d.Run.Timeout))
}

func (d *decision) halt(blockers facts.Blockers) {
	for _, st := range d.Steps() {
		blockers = append(blockers, facts.Block(facts.Temporary, st.Node, "executor", "nobody has claimed %s", st.Step).Fix("check that an executor service is running")...)
	}
	for _, b := range blockers.Only(facts.Unhealthy) {
		if n := b.Subject; n != nil && n.Member() && n.Fresh() && !d.Managed && !d.full() {
			d.judge(n)
		}
	}
	d.end(events.Halted, codeOf(blockers), blockers)
}

// codeOf gives the reason code for a claim or run that these blockers stopped.
func codeOf(blockers facts.Blockers) events.Code {
	switch {
	case blockers.Names("paused"):
		return events.ClusterPaused
	case blockers.Names(guard.CheckApproval):
		return events.NotApproved
	case blockers.Any(facts.Unhealthy):
		return events.ContinueAfterUnhealthy
	case blockers.Only(facts.Temporary).All(events.CheckWindow):
		return events.OutsideWindow
	}
	return events.GateShut
}

// announce logs what the run waits for, when that is news.
func (d *decision) announce(blockers facts.Blockers) {
	if list := blockers.Only(facts.Temporary, facts.Unhealthy).Publish(); !events.SameBlockers(list, d.Run.Blockers) {
		d.say(nil, events.RunBlocked{Blockers: list})
	}
}

// conclude ends a run that has no work left.
func (d *decision) conclude() {
	for _, n := range d.Nodes {
		if d.full() {
			return
		}
		if n.Unlisted && n.State != events.Removed && (d.Resetting() || !n.IsStray()) {
			d.fire(n, facts.Leave, "it is in neither the manifest nor the cluster")
		}
	}
	if d.Resetting() && d.CA != "" {
		d.say(nil, events.ClusterForgotten{CA: d.CA})
	}
	d.end(events.Done, "", nil)
}

func (d *decision) end(outcome events.Outcome, code events.Code, blockers facts.Blockers, failures ...events.Failure) {
	if d.Run.Result == nil {
		d.say(nil, events.RunEnding{Result: events.Result{Outcome: outcome, Code: code, Blockers: blockers.Publish(), Failures: failures}})
	}
}

// wrapUp lets running steps end, unlocks the hosts, and finishes the run.
func (d *decision) wrapUp() {
	patient := func() bool { return !d.due(d.Run.Progressed.Time.Add(unlockDeadline)) }
	for _, st := range d.Steps() {
		// An earlier run's job on a host is only being watched. The next run attaches to it again.
		watched := st.Attached && st.Run != d.Run.ID && st.Node != nil && st.Order == nil
		if !watched && (st.Step != events.Unlock || patient()) {
			return
		}
	}
	if d.LockHolder != "" && len(d.InFlight) == 0 && patient() {
		d.say(nil, d.draft(steps.Task{Step: events.Unlock, Reason: "let the next run start at once"}))
		return
	}
	// Each lost host of the manifest gets a new node, so that it is watched for.
	for _, n := range facts.Filter(d.Nodes, func(n *facts.Node) bool { return n.Lost && !n.Replaced }) {
		d.succeed(n)
	}
	// The manifest in force comes back, unless there is no cluster left for it, or it would lose sight of servers that the run has found.
	if m := d.Displaced; m != nil && d.Generation > 0 && !d.Resetting() && preflight.CloudConflict(d.State, m.Cloud) == "" {
		d.say(nil, events.ManifestReinstated{Digest: d.Digest})
		d.enrol(m)
	}
	result := *d.Run.Result
	if len(d.Run.Failures) > 0 {
		result.Failures = events.Head(d.Run.Failures)
	}
	d.say(nil, events.RunFinished{Result: result})
}
