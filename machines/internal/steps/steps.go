// Package steps declares each kind of step: its event in the node machine, its
// effects, its request and its forecast. A step with no declaration is refused.
package steps

import (
	"cmp"
	"maps"
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/drift"
	"github.com/pawl/pawl/machines/internal/facts"
	"github.com/pawl/pawl/machines/internal/guard"
)

// A Task is a step that a planner proposes. The guard may still refuse it.
type Task struct {
	Step events.Step
	// Node is nil for a step on the whole cluster.
	Node   *facts.Node
	Reason string
	// Operation is the one that it is part of, and Addon or MachineDeployment the one that it is about, if any.
	Operation                events.Step
	Addon, MachineDeployment string
}

// TaskOf returns the task that a request was made for.
func TaskOf(r *events.StepRequested, n *facts.Node) Task {
	return Task{Step: r.Step, Node: n, Operation: r.Operation, Addon: r.Addon, MachineDeployment: r.MachineDeployment}
}

// If returns the task if it is due, and otherwise nil.
func (t *Task) If(due bool) *Task {
	if !due {
		return nil
	}
	return t
}

// A declaration is all that the machines know of a kind of step.
type declaration struct {
	// event must be open to its node. A step with none is on the whole cluster, as one with orCluster may be.
	event     facts.Event
	orCluster bool
	// fits says which nodes it is for, if not all.
	fits func(*facts.State, *facts.Node) bool
	// part is its place in an operation. With optional set, it may also be in none.
	part     part
	optional bool

	// It has effects on any node, onPlane too on a control plane, and more by what its request says.
	effects, onPlane events.Effects
	more             func(*events.StepRequested) events.Effects

	// request adds what its service needs, and forecast changes a plan's world as the step is meant to.
	request  func(request)
	forecast func(outcome)

	// A plan must show it as work, which is by default the step or its operation on its node.
	// One that is repair, or changes nothing in the cluster, is unlisted. For others, exempt may excuse the task in hand.
	work     func(*facts.State, Task) []events.WorkItem
	unlisted bool
	exempt   func(*facts.State, Task) bool
}

type part int

const (
	single  part = iota // it is in no operation
	change              // it is the change that its operation is named for
	leadUp              // it comes before that, in any operation
	windUp              // it comes after
	removal             // it is in a removal
)

func does(effects ...events.Effect) events.Effects { return effects }

// stopsPlane is what it does to a control plane to stop its static pods.
var stopsPlane = does(events.StopsMember, events.StopsAPI)

func onPlanes(_ *facts.State, n *facts.Node) bool { return n.IsPlane() }

type table = map[events.Step]declaration

// own has the steps on hosts that pawl logs in to, and managed those on a provider's.
var own = table{}

func init() {
	for _, group := range []table{lockSteps, buildSteps, turnSteps, clusterSteps, removalSteps, recoverySteps, rotationSteps, maintenanceSteps, cloudSteps, infrastructureSteps, kubeOneSteps} {
		maps.Copy(own, group)
	}
}

func declared(s *facts.State, step events.Step) declaration {
	if s.Managed {
		return managed[step]
	}
	return own[step]
}

// Event returns the event of the node machine that a kind of step needs.
func Event(s *facts.State, step events.Step) facts.Event { return declared(s, step).event }

// Has reports whether a kind of step has, on any node, one of some effects.
func Has(s *facts.State, step events.Step, effects ...events.Effect) bool {
	return declared(s, step).effects.Has(effects...)
}

// describes reports whether the declaration is of such a task: on that node, and in that operation.
func (d declaration) describes(s *facts.State, t Task) bool {
	switch {
	case t.Node == nil:
		return d.effects != nil && t.Operation == "" && (d.event == "" || d.orCluster)
	case d.event == "" || d.fits != nil && !d.fits(s, t.Node):
		return false
	case t.Operation == "":
		return d.part == single || d.optional
	}
	return d.part == leadUp || d.part == windUp || d.part == change && t.Operation == t.Step || d.part == removal && t.Operation == events.Remove
}

// Effects returns all that a request may do.
func Effects(s *facts.State, r *events.StepRequested) events.Effects {
	d := declared(s, r.Step)
	effects := slices.Clone(d.effects)
	if r.Target != nil && r.Target.Role == events.ControlPlane {
		effects = append(effects, d.onPlane...)
	}
	if d.more != nil {
		effects = append(effects, d.more(r)...)
	}
	if r.Operation == events.Remove && d.part != windUp {
		effects = append(effects, events.Retires)
	}
	return effects
}

// Action returns a request as the guard sees it.
func Action(s *facts.State, known *facts.Evidence, r *events.StepRequested, n *facts.Node) guard.Action {
	a := guard.Action{
		Title: string(r.Step) + ": " + r.Reason, Node: known.Host(n), Effects: r.Effects, Operation: r.Operation,
		Version: cmp.Or(r.Version, s.Manifest.Kubernetes), EtcdVersion: r.Etcd, Addon: r.Addon, MachineDeployment: r.MachineDeployment, Pass: r.Rotation,
		Work: Unapproved(s, TaskOf(r, n)),
	}
	if r.Via != nil {
		a.Via = known.Host(s.Node(r.Via.ID))
	} else if r.Effects.Has(events.Stores, events.Deploys) {
		a.Via = a.Node
	}
	if declared(s, r.Step).part == leadUp {
		a.Ahead = declared(s, r.Operation).effects
	}
	if r.Effects.Has(events.Joins) {
		a.Version = s.JoinVersion(n, s.RunningVersion())
		a.Prepared = s.Preparation(n, a.Version)
	}
	return a
}

// Work returns what a task does or leads up to, as an approval names it.
func Work(s *facts.State, t Task) []events.WorkItem {
	switch d := declared(s, t.Step); {
	case d.unlisted:
		return nil
	case d.work != nil && d.work(s, t) != nil:
		return d.work(s, t)
	case d.effects.Has(events.SetsAside) && s.Restoring(): // no host is emptied for a restore that would then be refused
		return []events.WorkItem{{Node: t.NodeName(), Step: t.Step}, {Step: events.Restore}}
	case d.effects.Has(events.Stores): // it is work on the cluster, whichever node does it
		return []events.WorkItem{{Step: t.Step}}
	case events.UpgradeParts[t.Operation] != nil: // an upgrade also brings settings
		live := t.Node.Last().Settings
		brought := events.SettingsWork(t.NodeName(), events.Configure, drift.Differing(s, events.UpgradeParts[t.Operation], live), live)
		return append(brought, events.WorkItem{Node: t.NodeName(), Step: t.Operation})
	}
	return []events.WorkItem{{Node: t.NodeName(), Step: cmp.Or(t.Operation, t.Step), Item: t.Addon}}
}

// Unapproved returns the work of a task that the run's plan would have to have shown. It is none
// if there is no plan, or if the task follows from a consent or from what the run has done.
func Unapproved(s *facts.State, t Task) []events.WorkItem {
	d, n := declared(s, t.Step), t.Node
	switch {
	case s.Run.Approval == nil, !d.describes(s, t):
	case n != nil && n.Consent != "" && (t.Operation == events.Remove || d.effects.Has(events.DeletesServer)):
	case n != nil && (n.JoinedInRun() || n.Member() && (n.Tried(events.Join) || n.Among(s.Run.Options.Replace) || s.ToRoll(n))) && !d.effects.Has(events.Stores, events.Deploys):
	case n != nil && s.IsSpare(n) && !n.Member():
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

func joinWork(_ *facts.State, t Task) []events.WorkItem {
	return []events.WorkItem{{Node: t.NodeName(), Step: events.Join}}
}

// foundingWork may be done on whichever control plane.
func foundingWork(s *facts.State, t Task) []events.WorkItem {
	return append(joinWork(s, t), events.WorkItem{Step: t.Step})
}

// rejoins: to join a node that was in the cluster is repair.
func rejoins(s *facts.State, t Task) bool { return s.Returning(t.Node) || t.Node.SeenEnrolled }

// registeredAgain: a kubelet that is started again may register a new Node, which lacks what the old one had.
func registeredAgain(_ *facts.State, t Task) bool {
	return t.Node.Tried(events.Restart) || inOpenTurn(t)
}
