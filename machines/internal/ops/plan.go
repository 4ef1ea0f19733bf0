package ops

import (
	"fmt"
	"slices"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/machines/internal/drift"
	"github.com/pawl/pawl/machines/internal/facts"
	"github.com/pawl/pawl/machines/internal/steps"
)

// MaxTasks is how many tasks of a kind are worth weighing in one decision.
const MaxTasks = 200

// Plan returns the tasks whose turn has come, and what else stands between the run and its end.
func Plan(s *facts.State, now time.Time) ([]steps.Task, facts.Blockers) {
	p := &plan{State: s, now: now}
	for _, op := range order {
		if !p.closed {
			op.plan(p)
		}
	}
	return p.tasks, p.waits
}

// A plan is one pass over the operations.
type plan struct {
	*facts.State
	now   time.Time
	tasks []steps.Task
	waits facts.Blockers
	// closed holds back all further operations, and rolling all further rollouts.
	closed, rolling bool
	// These are worked out once a plan needs them.
	build        *build
	fetchesFirst func(*facts.Node) bool
}

type operation interface{ plan(*plan) }

// A whole operation adds to the plan whatever it likes.
type whole func(*plan)

func (op whole) plan(p *plan) { op(p) }

// onCluster gives a step on the whole cluster, which goes ahead of those on nodes and holds back what follows it.
type onCluster func(*plan) *steps.Task

func (op onCluster) plan(p *plan) {
	if t := op(p); t != nil {
		p.first(t)
		p.closed = true
	}
}

// eachNode has functions that give a node's next step, or hold, or nil to leave it to the next.
type eachNode []func(*plan, *facts.Node) *steps.Task

// hold speaks for a node, and gives it no step.
var hold = &steps.Task{}

func (ops eachNode) plan(p *plan) {
	nodes := p.Select(len(rollouts), func(n *facts.Node, idle bool) bool {
		trial := plan{State: p.State, now: p.now}
		return !idle || ops.next(&trial, n) != nil || trial.waits != nil
	})
	if p.Restoring() {
		nodes = p.Planes()
	}
	for _, n := range nodes {
		t := ops.next(p, n)
		hasStep := t != nil && t != hold
		// A host that cannot be locked is passed over, and keeps the run from being done while it has work.
		passedOver := n.Unlockable() && n.Consent == "" && n.Step == nil && (!p.Resetting() || n.Pool == "") && p.Run.Goal != events.GoalMaintain
		if passedOver && (hasStep || Remaining(p.State, n) != nil) {
			p.wait(n.CannotLock())
		} else if hasStep {
			p.tasks = append(p.tasks, *t)
		}
	}
}

func (ops eachNode) next(p *plan, n *facts.Node) (t *steps.Task) {
	for i := 0; t == nil && i < len(ops); i++ {
		t = ops[i](p, n)
	}
	return t
}

func (p *plan) first(t *steps.Task) {
	if t != hold {
		p.tasks = slices.Insert(p.tasks, 0, *t)
	}
}

// wait notes what the run waits for. A reset or a restore takes no waiver for it.
func (p *plan) wait(blockers facts.Blockers) *steps.Task {
	if !p.Resetting() && !p.Restoring() {
		blockers = p.Unwaived(blockers)
	}
	p.waits = append(p.waits, blockers...)
	return hold
}

func do(step events.Step, n *facts.Node, format string, args ...any) *steps.Task {
	return &steps.Task{Step: step, Node: n, Reason: fmt.Sprintf(format, args...)}
}

func in(operation events.Step, t *steps.Task) *steps.Task {
	t.Operation = operation
	return t
}

// IsFirstAid reports whether a task is [facts.FirstAid].
func IsFirstAid(s *facts.State, t steps.Task) bool { return steps.Has(s, t.Step, facts.FirstAid...) }

// Opens reports whether a task would start on a further node, or start further work on the cluster.
func Opens(t steps.Task) bool {
	if t.Operation != "" {
		return !t.Node.InTurn()
	}
	return slices.Contains([]events.Step{events.Prepare, events.Join, events.CheckFetch, events.Fetch, events.Snapshot, events.ConfigureKubeProxy, events.SetUpCloud, events.CreateServer, events.UpdateMaster, events.RestartPods, events.CheckUpdates}, t.Step) ||
		t.MachineDeployment != ""
}

// Left is what the manifest still asks of a node, or of the cluster if n is nil, whether or not its turn has come.
func Left(s *facts.State, n *facts.Node) (tasks []steps.Task) {
	add := func(needed bool, step events.Step) {
		if needed {
			tasks = append(tasks, steps.Task{Step: step, Node: n})
		}
	}
	switch {
	case n == nil && s.Run.Goal == events.GoalRotate:
		add(true, events.PublishKeys)
		add(s.Run.Options.RestartPods, events.RestartPods)
	case n == nil && (s.Managed || !s.ChangesCluster()):
	case n == nil && len(s.Voters()) == 0:
		return []steps.Task{{Step: events.Any, Addon: events.Any}} // there is a whole cluster to build
	case n == nil:
		add(s.SetUpDue(), events.SetUpCloud)
		add(!drift.NetworkSettled(s), events.InstallNetwork)
		add(s.Manifest.Cloud.Controller == desired.InstallController, events.InstallController)
		add(!drift.SettingsStored(s), events.StoreSettings)
		add(drift.KubeProxyDiffers(s), events.ConfigureKubeProxy)
		add(s.Manifest.Encryption != nil && s.Cluster.Last.Settings[events.PartEncryption] != drift.Rewritten, events.RewriteSecrets)
		return slices.Concat(tasks, addonTasks(s), machineTasks(s, s.Manifest.Kubernetes))
	case s.Resetting():
		add(n.Pool != "", events.DeleteServer)
		add(n.Pool == "", events.Reset)
	case s.Managed:
		add(s.Outdated(n) && s.Selected(n) && n.IsPlane(), events.UpdateMaster)
		add(s.Outdated(n) && s.Selected(n) && !n.IsPlane(), events.ReplaceWorker)
	case toTakeBack(s, n):
		add(true, events.EndMaintenance)
	case !n.Member() && s.ToJoin(n):
		add(true, events.Join)
	default:
		tasks = Remaining(s, n)
		add(!drift.ControllerSettled(s) && n.Member(), events.Identify)
		add(label(&plan{State: s}, n) != nil, events.Label)
		add(restoreFiles(&plan{State: s}, n) != nil, events.RestoreFiles)
	}
	return tasks
}
