package ops

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/facts"
	"github.com/pawl/pawl/machines/internal/steps"
)

// A rollout is an operation that takes the nodes in turn.
type rollout struct {
	name events.Step
	// needed is asked of a member that answers. If there is a due, a node that fails it waits for a later hop of the upgrade.
	needed, due func(*facts.State, *facts.Node) bool
	// pace returns those of the waiting nodes whose turn it is.
	pace func(r *rollout, p *plan, waiting, busy []*facts.Node) []*facts.Node
	// A turn goes through stages until the change is made or no longer needed, and then through windUp.
	stages, windUp []stage
	// beside, if set, says which nodes do not hold back the rollouts that follow.
	beside func(*plan, *facts.Node) bool
	// everyPlane keeps it from going on without a control plane that cannot be locked.
	everyPlane bool
	// notOnSick puts unhealthy nodes last. Otherwise they go first: the change may be their cure, and costs no more availability.
	notOnSick bool
}

// A stage gives its step, or hold, or nil if it is done.
type stage func(turn) *steps.Task

// A turn is one node's part in an operation.
type turn struct {
	*plan
	n         *facts.Node
	operation events.Step
}

func (t turn) do(step events.Step, format string, args ...any) *steps.Task {
	return in(t.operation, do(step, t.n, format, args...))
}

func (t turn) next(stages []stage) *steps.Task {
	for _, stage := range stages {
		if task := stage(t); task != nil {
			return task
		}
	}
	return hold
}

// rollouts are those of order. They are gathered late because some refer to others.
var rollouts []*rollout

func init() {
	for _, op := range order {
		if r, ok := op.(*rollout); ok {
			rollouts = append(rollouts, r)
		}
	}
}

// rolloutOf returns one that only winds up for an operation that no rollout begins, such as a roll-back.
func rolloutOf(name events.Step) *rollout {
	if i := slices.IndexFunc(rollouts, func(r *rollout) bool { return r.name == name }); i >= 0 {
		return rollouts[i]
	}
	return &rollout{name: name, needed: func(*facts.State, *facts.Node) bool { return false }, windUp: verifyAndConfirm}
}

// Needs reports whether a node has its turn in a rollout still to come.
func Needs(s *facts.State, n *facts.Node, name events.Step) bool { return rolloutOf(name).needs(s, n) }

func (r *rollout) needs(s *facts.State, n *facts.Node) bool {
	if n.Consent != "" {
		return r.name == events.Remove
	}
	return n.Member() && n.Answers() && !s.Spares(n) && r.needed(s, n)
}

func (r *rollout) needsNow(s *facts.State, n *facts.Node) bool {
	return r.needs(s, n) && (r.due == nil || r.due(s, n))
}

// Remaining returns the change of each rollout that a node needs, whether or not its turn has come.
func Remaining(s *facts.State, n *facts.Node) (tasks []steps.Task) {
	for _, r := range rollouts {
		if n.Consent == "" && r.needs(s, n) {
			tasks = append(tasks, steps.Task{Step: r.name, Node: n, Operation: r.name})
		}
	}
	return tasks
}

func (r *rollout) begin(p *plan, n *facts.Node) *steps.Task { return turn{p, n, r.name}.next(r.stages) }

func (r *rollout) plan(p *plan) {
	if p.rolling {
		return
	}
	isBusy := func(n *facts.Node) bool {
		return n.Step != nil && cmp.Or(n.Step.Operation, n.Step.Step) == r.name || n.Turn.Operation == r.name && p.Concerns(n) && (n.Member() || n.Consent != "")
	}
	busy := facts.Filter(p.Active(), isBusy)
	waiting := p.Select(slices.Index(rollouts, r), func(n *facts.Node, _ bool) bool {
		passedOver := n.Unlockable() && n.Consent == "" && (!n.IsPlane() || !r.everyPlane)
		return !isBusy(n) && !passedOver && r.needs(p.State, n)
	})
	if r.due != nil { // it turns on other nodes, so the roster cannot keep the answer
		waiting = slices.DeleteFunc(waiting, func(n *facts.Node) bool { return !r.due(p.State, n) })
	}
	holdsBack := func(n *facts.Node) bool { return r.beside == nil || !r.beside(p, n) }
	p.rolling = slices.ContainsFunc(waiting, holdsBack) || slices.ContainsFunc(busy, holdsBack)
	// What has stopped is started first, since a changed node gets no restart.
	ready := facts.Filter(r.pace(r, p, waiting, busy), func(n *facts.Node) bool {
		return n.Step == nil && n.Fresh() && !n.InTurn() && (p.Stopped(n) == "" || p.Verified(n))
	})
	for _, n := range ready[:min(len(ready), MaxTasks)] {
		p.tasks = append(p.tasks, *r.begin(p, n))
	}
}

// planesThenCanary takes control planes one at a time, then one worker, then as many as the budget allows.
func planesThenCanary(r *rollout, p *plan, waiting, busy []*facts.Node) []*facts.Node {
	if p.Run.Proven[r.name] {
		return r.window(p, waiting, busy, len(p.InScope()))
	}
	return r.window(p, waiting, busy, 1)
}

func oneAtATime(r *rollout, p *plan, waiting, busy []*facts.Node) []*facts.Node {
	return r.window(p, waiting, busy, 1)
}

// window keeps to one control plane, or to some workers who share a budget and a value of rollout.groupBy.
func (r *rollout) window(p *plan, waiting, busy []*facts.Node, width int) []*facts.Node {
	if len(waiting) == 0 || slices.ContainsFunc(busy, (*facts.Node).IsPlane) {
		return nil
	}
	rank := func(n *facts.Node) int {
		if (n.State == events.Unhealthy) == r.notOnSick {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(waiting, func(a, b *facts.Node) int {
		return cmp.Or(cmp.Compare(a.Role, b.Role), rank(a)-rank(b), strings.Compare(a.Group(), b.Group()), strings.Compare(p.BudgetGroup(a), p.BudgetGroup(b)))
	})
	if waiting[0].IsPlane() {
		return waiting[:1-min(len(busy), 1)]
	}
	first := append(slices.Clip(busy), waiting[0])[0]
	waiting = slices.DeleteFunc(waiting, func(n *facts.Node) bool {
		return n.Group() != first.Group() || p.BudgetGroup(n) != p.BudgetGroup(first)
	})
	return waiting[:min(len(waiting), max(min(width, p.Budget(p.BudgetGroup(first)))-len(busy), 0))]
}
