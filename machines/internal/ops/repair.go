package ops

import (
	"cmp"
	"slices"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/drift"
	"github.com/pawl/pawl/machines/internal/facts"
	"github.com/pawl/pawl/machines/internal/steps"
)

// RestartAfter is how long a node must have failed before its programs are restarted.
const RestartAfter = 2 * time.Second

// repair tries the remedies for a member from the gentlest up. A new one gets none until it is verified, or has failed to be.
func repair(p *plan, n *facts.Node) *steps.Task {
	if n.State == events.Joined {
		return nil
	}
	// Undoing bad settings restarts their programs. Finishing a change needs them running.
	recovery, stopped := p.recovery(n), p.Stopped(n)
	switch {
	case recovery != nil && (recovery.Step == events.RollBack || n.Last().Operation.Progress == events.Changed):
		return recovery
	case stopped != "" && !p.now.Before(n.FailingSince.Add(RestartAfter)):
		return do(events.Restart, n, "%s", stopped)
	case stopped != "" && !p.Verified(n):
		return hold
	}
	return cmp.Or(renewExpired(p, n), recovery, p.reconfigure(n))
}

// reconfigure is for a node whose programs fail with settings that the manifest no longer
// has, and whose turn would never come: a join or its own operation awaits its health.
func (p *plan) reconfigure(n *facts.Node) *steps.Task {
	failing := n.State == events.Unhealthy && n.FailingPrograms() != nil
	keepsCopy := n.Last().Operation.Kind == events.Configure // another would save the failing settings over it
	if failing && !keepsCopy && (n.IsPlane() || n.InTurn()) && drift.SettingsStored(p.State) && configure.needs(p.State, n) {
		return configure.begin(p, n)
	}
	return nil
}

const harmed = "it has been unhealthy since it took settings that the manifest no longer has"

// recovery finishes or undoes a change that was cut short or has done harm.
func (p *plan) recovery(n *facts.Node) *steps.Task {
	mark := n.Last().Operation
	t, current := turn{p, n, mark.Kind}, mark.Aim == drift.Aim(p.State, n, mark.Kind)
	switch mark.Kind {
	case events.Identify:
		current = p.Unidentified(n)
	case events.Rekey:
		current = true // a pass is never undone
	}
	behind := mark.Kind == events.UpgradePlane && drift.PlaneDue(p.State, n) || mark.Kind == events.UpgradeKubelet && drift.KubeletDue(p.State, n)
	switch {
	case mark.Progress == events.Begun && slices.Contains([]events.Step{events.Configure, events.UpgradeEtcd, events.Remove, events.RollBack}, mark.Kind):
		return in(events.RollBack, do(events.RollBack, n, "undo the %s that was cut short", mark.Kind))
	case mark.Progress == events.Begun && (current || behind && n.Last().Fetched == p.Hop()):
		return t.again("finish the " + string(mark.Kind) + " that was cut short")
	case mark.Progress != events.Changed:
	case current && events.UpgradeParts[mark.Kind] != nil && n.State == events.Unhealthy:
		return t.amend()
	case !current && mark.Kind == events.Configure && p.Health(n) != nil:
		return in(events.RollBack, do(events.RollBack, n, harmed))
	}
	return nil
}

// amend repairs a node that an upgrade left unhealthy with settings that the
// manifest no longer has. The old ones are not for the new version.
func (t turn) amend() *steps.Task {
	switch {
	case !t.Applying() || drift.Differing(t.State, events.UpgradeParts[t.operation], t.n.Last().Settings) == nil:
		return nil
	case drift.Unstored(t.State) != nil: // a restart is no cure, unless it takes that to store them
		return hold.If(t.Cluster.Last.API.OK && t.ChangesCluster())
	case t.operation == events.UpgradePlane:
		return in(events.Configure, do(events.Configure, t.n, harmed))
	case t.n.Last().Fetched != t.Hop():
		return download(t)
	}
	return t.again(harmed) // doing it again keeps the turn, and so its cordon and its hook
}

// again repeats the turn's change, after a drain if pods may have come back.
func (t turn) again(reason string) *steps.Task {
	refilled := steps.Has(t.State, t.operation, events.StopsPods) && !t.emptied() && t.n.TakesPods()
	return cmp.Or(t.do(events.Drain, "it was uncordoned in the middle of its %s", t.operation).If(refilled), t.do(t.operation, "%s", reason))
}

// NeedsRepair reports whether a run narrowed to repair would have work.
func NeedsRepair(s *facts.State) bool {
	return OutOfSpace(s) || slices.ContainsFunc(s.Listed(), func(n *facts.Node) bool {
		ailing := n.State == events.Unhealthy || n.State == events.Partial || n.InTurn() || !n.Member() && s.Returning(n)
		return !s.Spares(n) && (ailing || s.MayHaveCertificate(n) || renewalDue(s, n) || s.Astray(n))
	})
}
