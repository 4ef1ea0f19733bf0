package ops

import (
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/facts"
	"github.com/pawl/pawl/machines/internal/steps"
)

// continueTurn gives the next step of a turn that has begun. One that an earlier run
// gave up before its drain is wound up, and begun again through all its gates.
func continueTurn(p *plan, n *facts.Node) *steps.Task {
	if !n.InTurn() || n.State == events.Joined {
		return nil
	}
	r := rolloutOf(n.Turn.Operation)
	underWay := n.Turn.Stage > facts.InService || n.Cordoned()
	if n.Last().Operation.Unchanged() && underWay && r.needsNow(p.State, n) && !rolloutOf(events.Fetch).needsNow(p.State, n) {
		return r.begin(p, n)
	}
	return turn{p, n, r.name}.next(r.windUp)
}

// These wind up a turn: with no drain, and after one.
var (
	verifyAndConfirm = []stage{uncordon, verify, confirm}
	returnToService  = []stage{uncordon, verify, afterHealthy, confirm}
)

// emptied reports whether the node is drained. In a cluster of one node its pods have nowhere to go.
func (t turn) emptied() bool { return t.Alone() || t.n.Turn.Stage >= facts.Drained }

func beforeDrain(t turn) *steps.Task {
	hasHook := t.Manifest.Rollout.BeforeDrain != nil && t.StillThere(t.n)
	return t.do(events.BeforeDrain, "run the manifest's hook").If(hasHook && !t.emptied() && t.n.Last().Operation.Kind == "")
}

func drain(t turn) *steps.Task {
	return t.do(events.Drain, "cordon it and evict its pods").If(!t.emptied())
}

func afterDrain(t turn) *steps.Task {
	hasHook := t.Manifest.Rollout.AfterDrain != nil && t.StillThere(t.n)
	return t.do(events.AfterDrain, "run the manifest's hook").If(hasHook && t.n.Turn.Stage == facts.Drained && !t.n.Turn.Hooked)
}

func uncordon(t turn) *steps.Task {
	h := t.n.Last()
	cordoned := h.Node != nil && h.Node.Cordoned != "" && (h.Operation.Unchanged() || t.Verified(t.n))
	// Where the cordon was the operator's, the step only ends the turn.
	return t.do(events.Uncordon, "let pods back onto it").If(cordoned || t.n.Turn.Stage >= facts.Drained && h.Operation.Kind == "")
}

func verify(t turn) *steps.Task { return hold.If(!t.Verified(t.n)) }

func afterHealthy(t turn) *steps.Task {
	return t.do(events.AfterHealthy, "run the manifest's hook").If(t.Manifest.Rollout.AfterHealthy != nil && !t.Alone())
}

func confirm(t turn) *steps.Task {
	return t.do(events.Confirm, "it is healthy after its %s", t.operation)
}

// WillDrain reports whether the run is to drain a node. One that is broken and is to
// be wiped does not count, since its pods' data must not stand in the way of its cure.
func WillDrain(s *facts.State, n *facts.Node) bool {
	switch {
	case s.Managed:
		outdated := s.Outdated(n) || facts.Older(n.Worker.Version, s.Manifest.Kubernetes)
		return !n.IsPlane() && s.Selected(n) && n.AtRest() && outdated && n.Worker.Health.OK
	case s.Alone():
		return false
	case n.Consent != "" || s.ToRoll(n):
		return !s.NotReady(n)
	}
	return slices.ContainsFunc(Remaining(s, n), func(t steps.Task) bool { return steps.Has(s, t.Step, events.StopsPods) })
}
