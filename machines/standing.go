package machines

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/machines/rollouts"
)

// Health is what a look between runs has found. The zero value is unknown.
type Health struct {
	// At is when the look began.
	At time.Time
	// Trouble is empty if the cluster is healthy, and Work if an apply would have nothing to do.
	Trouble, Work string
}

// Health sums up a look from [State.Watch]. It is unknown if the log has grown meanwhile.
func (s *State) Health(p *Preview) Health {
	if p.since != s.known.Sequence {
		return Health{}
	}
	plan, health := p.Plan(), Health{At: p.began}
	if len(plan.Steps) > 0 {
		health.Work = "it needs an apply: " + strings.TrimPrefix(plan.Steps[0].Node+": "+plan.Steps[0].Reason, ": ")
	}
	blockers := slices.Concat(plan.Blockers, cmp.Or(plan.Refusal, &events.Result{}).Blockers)
	ailing := slices.IndexFunc(plan.Status.Nodes, func(n events.NodeStatus) bool { return !n.Dropped && n.State != events.Healthy })
	switch {
	case len(blockers) > 0:
		health.Trouble = inWords(blockers[0])
	case plan.Status.Phase == events.PhaseHealthy:
	case ailing >= 0:
		health.Trouble = fmt.Sprintf("%s is %s", plan.Status.Nodes[ailing].Name, plan.Status.Nodes[ailing].State)
	default:
		health.Trouble = "it is " + string(plan.Status.Phase)
	}
	return health
}

// fault is empty only if nothing is wrong and nothing is to do. A plan assumes that its steps cure all, so
// they can hide a blocker; and a rollout must not undo an edit by hand that nobody has been shown.
func (h Health) fault() string { return cmp.Or(h.Trouble, h.Work) }

func inWords(b events.Blocker) string {
	return strings.TrimPrefix(b.Node+": "+b.Check+": "+b.Saw, ": ")
}

// An amendment is the manifest in force under a change. The last is kept, since a rollout asks after every decision.
type amendment struct {
	digest   string
	change   desired.Overlay
	manifest *desired.Cluster
	changes  []desired.Change
	problems desired.Problems
}

func (s *State) amend(change desired.Overlay) *amendment {
	a := &s.amended
	if a.digest != s.known.Digest || a.change != change {
		inForce := s.InForce()
		manifest, err := inForce.With(change)
		*a = amendment{digest: s.known.Digest, change: change, manifest: manifest}
		if a.problems, _ = errors.AsType[desired.Problems](err); err == nil {
			a.changes = desired.Diff(inForce, manifest)
		}
	}
	return a
}

// Amend says how a change would alter the manifest in force, or why the result would be refused.
func (s *State) Amend(change desired.Overlay) ([]desired.Change, desired.Problems) {
	a := s.amend(change)
	return a.changes, a.problems
}

// Standing says how the cluster is doing, for the rollouts. The order is zero if none has started on it.
func (s *State) Standing(now time.Time, order rollouts.Order, change desired.Overlay, health Health) rollouts.Standing {
	k := s.known
	standing := rollouts.Standing{
		Listed: k.Generation > 0 && k.LastChange().Goal != events.GoalReset, Labels: cmp.Or(k.Displaced, &k.Manifest).Labels,
		Busy: s.busy(now), TroubledAt: k.TroubledAt, Order: order.ID,
	}
	switch {
	case !standing.Listed:
		standing.Busy = "it has no manifest in force"
	case !k.Applied:
		standing.Unfit = "its last apply left work"
	case health.At.IsZero():
		standing.Unfit = "it has yet to be probed"
	default:
		standing.Unfit = health.fault()
	}
	if health.fault() == "" {
		standing.Checked = health.At
	}
	if order.ID != "" && (!k.Run.Active() || k.Run.Goal == events.GoalBackup) {
		standing.Changed, standing.Trouble = s.progress(order, change, health)
	}
	return standing
}

func (s *State) busy(now time.Time) string {
	switch k := s.known; {
	case k.Run.Active():
		return fmt.Sprintf("run %s is in progress", k.Run.ID)
	case k.Paused != nil:
		return "it is paused"
	default:
		return k.Manifest.Rollout.Closed(now)
	}
}

// progress goes by the manifest and the hosts, and not by who asked: an operator's own apply of the change counts too.
func (s *State) progress(order rollouts.Order, change desired.Overlay, health Health) (changed bool, trouble string) {
	k, a := s.known, s.amend(change)
	has, refused := a.problems == nil && a.changes == nil, cmp.Or(k.Refused, &events.Refusal{})
	switch last := k.LastChange(); {
	case k.Generation == 0 || last.Goal == events.GoalReset:
		return false, "it has no manifest in force"
	case has && k.Applied:
		return true, health.fault()
	case !s.Answered(order.ID) && !order.Settled:
		return false, ""
	case has && k.Deferred != nil:
		return false, health.Trouble
	case refused.Request == order.ID:
		return false, "it refused the change: " + desired.Problems(refused.Problems).Lines()[0]
	case !has:
		return false, "its manifest does not have the change"
	case last.Result != nil && last.Result.Outcome != events.Done:
		return false, describeEnd(last.ID, *last.Result)
	}
	return false, "no apply has brought the whole of its manifest"
}

func describeEnd(run string, result events.Result) string {
	text := fmt.Sprintf("run %s %s", run, result.Outcome)
	switch {
	case len(result.Failures) > 0:
		f := result.Failures[0]
		return text + ": " + inWords(events.Blocker{Node: f.Node, Check: string(f.Step), Saw: f.Fault.Message})
	case len(result.Blockers) > 0:
		return text + ": " + inWords(result.Blockers[0])
	}
	return strings.TrimSuffix(text+": "+string(result.Code), ": ")
}

// Request returns the input that carries out an order, or nil if none is due now. It never ends a run in progress.
func (s *State) Request(now time.Time, order rollouts.Order, change desired.Overlay) events.Data {
	if !order.Due || s.Answered(order.ID) || s.busy(now) != "" || s.known.Generation == 0 || s.known.LastChange().Goal == events.GoalReset {
		return nil
	}
	a, want := s.amend(change), events.Desired{Timeout: order.Timeout, Actor: order.Actor}
	switch {
	case a.problems != nil:
		return want.Refuse(a.problems)
	case a.changes == nil && s.known.Applied:
		return nil
	}
	text, _ := json.Marshal(a.manifest) // it has been parsed
	reason := strings.TrimSuffix("rollout "+order.Rollout+": "+order.Reason, ": ")
	want.Manifest, want.Reason = string(text), strings.ToValidUTF8(reason[:min(len(reason), events.MaxNamed)], "")
	return want
}
