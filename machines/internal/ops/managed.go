package ops

import (
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/facts"
	"github.com/pawl/pawl/machines/internal/steps"
)

// updateManaged takes the master, then the workers. A worker's turn is: drain,
// replace-worker, and once it or its successor is healthy at the target, uncordon.
func updateManaged(p *plan) {
	p.closed = p.Managed
	switch {
	case !p.Managed:
		return
	case !p.Cloud.Fresh():
		p.wait(facts.AwaitingCloud())
	}
	if p.Cloud.Last.Managed == nil {
		p.wait(p.CloudFault())
		return
	}
	var starts []steps.Task
	// turns has a blocker for each worker that is being changed or has yet to arrive. The first goes alone.
	turns, width, budget := p.Shortages(), 1, p.Budget("")
	for _, n := range p.Listed() {
		t, troubles := p.managedStep(n), p.Unwaived(p.Health(n))
		if p.Health(n) == nil && !n.Replaced && (n.InTurn() || n.Step != nil) {
			troubles = facts.Block(facts.Temporary, n, "max-unavailable", "its turn is not finished").Fix("let a run finish it")
		}
		switch current := n.AtRest() && !p.Outdated(n); {
		case t == nil && n.Step == nil && p.CloudFresh(n) && (p.Selected(n) || n.InTurn()):
			p.wait(troubles)
			fallthrough
		case t == nil:
			if !n.IsPlane() && current && troubles == nil && !n.Replaced {
				width = budget
			} else if !n.IsPlane() && (n.InTurn() || n.Step != nil || !n.AtRest() || current) {
				turns = append(turns, troubles...)
			}
		case t.Step == events.Uncordon:
			p.tasks, turns = append(p.tasks, *t), append(turns, troubles...)
		case n.IsPlane():
			p.first(t)
		default:
			starts = append(starts, *t)
		}
	}
	// What has begun comes first, and then what is already out of service.
	rank := func(t steps.Task) int {
		return slices.Index([]bool{t.Node.InTurn(), !t.Node.Worker.Health.OK, true}, true)
	}
	slices.SortStableFunc(starts, func(a, b steps.Task) int { return rank(a) - rank(b) })
	room := min(max(width-len(turns), 0), len(starts))
	p.tasks = append(p.tasks, starts[:room]...)
	p.wait(turns.If(room < len(starts)))
	p.wait(p.Shortages().If(len(p.Run.Options.Only) == 0))
}

func (p *plan) managedStep(n *facts.Node) *steps.Task {
	w, t := n.Worker, turn{p, n, events.ReplaceWorker}
	switch outdated := p.Outdated(n); {
	case n.Step != nil || !p.CloudFresh(n) || !p.Selected(n) && !n.InTurn() || !n.AtRest() || outdated && (n.Ordered() || !n.Member()):
	case outdated && n.IsPlane():
		return do(events.UpdateMaster, n, "from %s to %s", w.Version, p.Manifest.Kubernetes)
	case outdated && (n.Turn.Stage >= facts.Drained || w.Name == ""):
		return t.do(events.ReplaceWorker, "worker %s, from %s to %s", w.ID, w.Runs, w.Target)
	case outdated:
		return drain(t)
	case w.Cordoned && w.Health.OK:
		return t.do(events.Uncordon, "let pods back onto it")
	}
	return nil
}
