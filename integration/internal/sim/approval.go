package sim

import (
	"cmp"
	"slices"
	"time"

	"github.com/pawl/pawl/events"
)

// A shownPlan is one that the operator has approved.
type shownPlan struct {
	events.Plan
	at time.Time
	// overtaken tells that an earlier request was still waiting, or a restore still running, whose work the plan could not know.
	overtaken bool
}

// approvals are an operator's plans: the one for its next request, those sent by their request's id, and that of the latest run.
type approvals struct {
	approved, following *shownPlan
	sent                map[string]*shownPlan
}

// approve makes a plan, whose approval goes with the next run that is submitted.
func (o *operator) approve(goal events.Goal) {
	// A manifest that is not valid has no plan, and is refused again when it is submitted.
	if p, err := o.state.Preview(o.now, o.desire(goal)); err == nil {
		restoring := o.active && o.inForce.Goal == events.GoalRestore ||
			slices.ContainsFunc(o.running, func(r running) bool { return r.Lineage.Epoch != 0 && r.Step != events.Join && !r.ended() })
		o.approved = &shownPlan{o.survey(p).Plan(), o.now, len(o.wishes) > 0 || restoring}
	}
}

// submit publishes the manifest. The command line sends nothing after a plan that is
// refused, so the manifest then goes bare, for its run to be judged all the same.
func (o *operator) submit(goal events.Goal) {
	if o.approvesAll {
		o.approve(goal)
	}
	want, shown := o.desire(goal), o.approved
	if o.approved = nil; shown == nil || shown.Refusal != nil {
		o.wish(want)
		return
	}
	if want.Approval = shown.Approval; o.approvesAll {
		want.Approval.Supersedes = events.Any // as with -y
	}
	o.wish(want)
	o.sent[o.wishes[len(o.wishes)-1].ID] = shown
}

// judgeApproval requires that a run stops for want of approval only if someone changed the cluster after its plan.
func (o *operator) judgeApproval(e events.Event) {
	switch data := e.Data.(type) {
	case events.RunStarted:
		o.following = o.sent[e.Cause]
	case events.DesiredRefused:
		if data.Code == events.NotApproved && o.undisturbed(o.sent[e.Cause]) {
			fail(Forecast, "an honest request is refused: %v", data.Problems)
		}
	case events.RunFinished:
		if data.Code == events.NotApproved && o.undisturbed(o.following) && o.unasked == 0 {
			fail(Forecast, "an honest run halts: %v\nits plan had %v", data.Blockers, o.following.Approval.Work)
		}
	}
}

// undisturbed tells that no other operator, and no other request of this one, can have worked since
// a plan. Nor may a control plane, or a host whose Node is gone or that the plan or the run could not see, have been wiped, which can
// take with it the proof that its join is repair. In a restore, no control plane may have been struck at all.
func (o *operator) undisturbed(shown *shownPlan) bool {
	return o.approvesAll && o.hostile == nil && len(o.operators) == 1 && shown != nil && !shown.overtaken && o.tampered.Before(shown.at) &&
		!slices.ContainsFunc(slices.Concat(o.hosts, o.vanished), func(h *host) bool {
			nodeless := !slices.ContainsFunc(o.clusters, func(c *cluster) bool { return c.nodes[h.name] != nil })
			wiped := (h.isPlane() || len(shown.Unknown) > 0 || nodeless || !slices.ContainsFunc(o.hosts, (*host).serves)) && !h.joined() || h.gone
			return (wiped || h.isPlane() && o.inForce.Goal == events.GoalRestore) && !h.struck.Before(shown.at)
		})
}

// checkShown requires that a step which puts the manifest in force on a working node, or wipes it, was in the plan.
func (o *operator) checkShown(j *Job) {
	guarded := []events.Step{events.Configure, events.StoreSettings, events.ApplyAddon, events.UpgradeEtcd, events.UpgradePlane, events.Reboot, events.Patch, events.StartMaintenance, events.Reset}
	if o.following == nil || !slices.Contains(guarded, j.Step) || j.Operation == events.Remove {
		return
	}
	founds := slices.ContainsFunc(o.following.Steps, func(s events.PlannedStep) bool { return s.Step == events.FinishInit })
	if j.Step == events.StoreSettings && (founds || o.endedInRun(events.Any, events.FinishInit)) {
		return // the cluster is the run's own
	}
	name := ""
	if j.Step != events.StoreSettings && j.Target != nil {
		name = j.Target.Host.Name
		if j.host.operation.Kind == j.Step || j.host.node() != nil && j.host.node().cordonedFor == j.Step || o.endedInRun(name, events.Join, events.FinishInit, events.Restore) {
			return // it is half done, or the node is the run's own
		}
		if (slices.Contains(o.inForce.Replace, name) || o.rolls(j)) && j.Step != events.Reset {
			return // the operator has consented to more than this
		}
	}
	planned := slices.ContainsFunc(o.following.Steps, func(s events.PlannedStep) bool {
		// The settings that an upgrade would bring may come first.
		brings := j.Step == events.Configure && (s.Step == events.UpgradePlane || s.Step == events.UpgradeKubelet)
		return (s.Step == j.Step || brings) && s.Node == cmp.Or(name, s.Node)
	})
	unknown := slices.ContainsFunc(o.following.Unknown, func(u events.UnknownWork) bool {
		return u.Node == name || u.Node == events.Any && name != ""
	})
	if !planned && !unknown {
		fail(Consent, "%s, which the plan did not show", j)
	}
}

func (o *operator) endedInRun(name string, steps ...events.Step) bool {
	return slices.ContainsFunc(o.log, func(e events.Event) bool {
		end, ok := e.Data.(events.StepFinished)
		return ok && e.Run == o.runID && (e.NodeName == name || name == events.Any) && slices.Contains(steps, end.Step)
	})
}
