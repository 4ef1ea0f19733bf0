package steps

import (
	"cmp"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/drift"
	"github.com/pawl/pawl/machines/internal/facts"
)

// Work returns what a task does or leads up to, as an approval names it.
func Work(s *facts.State, t Task) []facts.Work {
	switch d := declared(s, t.Step); {
	case d.unlisted:
		return nil
	case d.work != nil && d.work(s, t) != nil:
		return d.work(s, t)
	case drift.UpgradeParts[t.Operation] != nil: // an upgrade also brings settings
		live := t.Node.Last().Settings
		brought := SettingsWork(t.NodeName(), events.Configure, drift.Differing(s, drift.UpgradeParts[t.Operation], live), live)
		return append(brought, facts.Work{Node: t.NodeName(), Step: t.Operation})
	}
	return []facts.Work{{Node: t.NodeName(), Step: cmp.Or(t.Operation, t.Step), Item: t.Addon}}
}

// Unapproved returns the work of a task that the run's plan would have to have shown. It is none
// if there is no plan, or if the task follows from a consent or from what the run has done.
func Unapproved(s *facts.State, t Task) []facts.Work {
	d, n := declared(s, t.Step), t.Node
	switch {
	case s.Run.Approval == nil, !d.describes(s, t):
	case n != nil && n.Consent != "" && (t.Operation == events.Remove || d.effects.Has(events.DeletesServer)):
	case n != nil && n.JoinedInRun() && !d.effects.Has(events.Stores, events.Deploys):
	case d.exempt != nil && d.exempt(s, t):
	case d.exempt == nil && inOpenTurn(t):
	default:
		return Work(s, t)
	}
	return nil
}

func inOpenTurn(t Task) bool { return t.Operation != "" && t.Operation == t.Node.Turn.Operation }

// NodeName is empty for a task on the whole cluster.
func (t Task) NodeName() string {
	if t.Node == nil {
		return ""
	}
	return t.Node.Name()
}

// SettingsWork names each part with the settings that it has now. To replace others, which
// someone has put in force since the plan was made, is other work.
func SettingsWork(node string, step events.Step, parts []events.Part, live events.Settings) (work []facts.Work) {
	for _, part := range parts {
		work = append(work, facts.Work{Node: node, Step: step, Item: string(part) + "@" + cmp.Or(live[part], "none")})
	}
	return work
}

func joinWork(_ *facts.State, t Task) []facts.Work {
	return []facts.Work{{Node: t.NodeName(), Step: events.Join}}
}

// foundingWork may be done on whichever control plane.
func foundingWork(s *facts.State, t Task) []facts.Work {
	return append(joinWork(s, t), facts.Work{Step: t.Step})
}

// rejoins: to join a node that was in the cluster is repair.
func rejoins(s *facts.State, t Task) bool { return s.Returning(t.Node) }

// registeredAgain: a kubelet that is started again may register a new Node, which lacks what the old one had.
func registeredAgain(s *facts.State, t Task) bool {
	return s.Run.Tried(events.Restart, t.Node) || inOpenTurn(t)
}
