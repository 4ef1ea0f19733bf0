package ops

import (
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/drift"
	"github.com/pawl/pawl/machines/internal/facts"
	"github.com/pawl/pawl/machines/internal/steps"
)

var (
	snapshot = &rollout{name: events.Snapshot, needed: snapshotDue, pace: oneAtATime, stages: []stage{saveEtcd}}

	upgradeEtcd = &rollout{
		name: events.UpgradeEtcd, pace: oneAtATime, everyPlane: true, notOnSick: true, due: drift.EtcdDue,
		needed: func(s *facts.State, n *facts.Node) bool { return upgrades(s, n) && drift.EtcdBehind(s, n) },
		stages: []stage{installEtcd}, windUp: verifyAndConfirm,
	}
	upgradePlane = &rollout{
		name: events.UpgradePlane, pace: oneAtATime, everyPlane: true, notOnSick: true, due: drift.PlaneDue,
		needed: func(s *facts.State, n *facts.Node) bool { return upgrades(s, n) && drift.PlaneBehind(s, n) },
		stages: []stage{installPlane}, windUp: verifyAndConfirm,
	}
	upgradeKubelet = &rollout{
		name: events.UpgradeKubelet, pace: canaryBesidePlanes, notOnSick: true, due: drift.KubeletDue,
		needed: func(s *facts.State, n *facts.Node) bool { return upgrades(s, n) && drift.KubeletBehind(s, n) },
		stages: []stage{beforeDrain, drain, afterDrain, awaitFirstPlane, installKubelet}, windUp: returnToService,
	}
)

// canaryBesidePlanes is planesThenCanary, except that the canary has its turn beside the control planes',
// where the budget lets two nodes be out. They may be in any group's zone.
func canaryBesidePlanes(r *rollout, p *plan, waiting, busy []*facts.Node) []*facts.Node {
	isWorker := func(n *facts.Node) bool { return !n.IsPlane() }
	planes, busyWorkers := facts.Filter(waiting, (*facts.Node).IsPlane), facts.Filter(busy, isWorker)
	if len(planes) == 0 || len(busyWorkers) > 1 || p.LeastBudget() < 2 || p.Manifest.Rollout.GroupBy != "" {
		return planesThenCanary(r, p, waiting, busy)
	}
	next := r.window(p, planes, facts.Filter(busy, (*facts.Node).IsPlane), 1)
	if p.Run.Proven[r.name] {
		return next
	}
	// The worker comes first, since the guard takes none out while a control plane is unverified.
	return append(r.window(p, facts.Filter(waiting, isWorker), busyWorkers, 1), next...)
}

// awaitFirstPlane keeps a worker from getting the new kubelet while the first control plane is trying it.
func awaitFirstPlane(t turn) *steps.Task {
	trying := func(n *facts.Node) bool {
		return n.Turn.Operation == t.operation || n.Step != nil && n.Step.Operation == t.operation
	}
	shown := func(n *facts.Node) bool {
		return !trying(n) && n.Last().Node != nil && n.Last().Node.Version == t.Hop()
	}
	return hold.If(!t.n.IsPlane() && slices.ContainsFunc(t.Voters(), trying) && !slices.ContainsFunc(t.Voters(), shown))
}

// upgrades reports whether the run may change a node's version. A restore only takes back a kubelet that is ahead.
func upgrades(s *facts.State, n *facts.Node) bool {
	return s.Applying() && s.Selected(n) && (s.Run.Options.Origin == nil || drift.KubeletAhead(s, n))
}

func snapshotDue(s *facts.State, n *facts.Node) bool {
	if !n.IsPlane() || !upgrades(s, n) {
		return false
	}
	// Once any control plane has moved, the state from before is gone.
	moved := func(p *facts.Node) bool {
		return p.Last().Plane != nil && !drift.PlaneDue(s, p) || p.Turn.Operation == events.UpgradePlane || p.Turn.Operation == events.UpgradeEtcd
	}
	return !s.Run.Saved[drift.NextHop(s)] && !slices.ContainsFunc(s.Voters(), moved)
}

func saveEtcd(t turn) *steps.Task {
	if to := t.BackupDestination(); to != nil {
		return do(events.Snapshot, t.n, "back up etcd and the cluster's keys to %s", to.To)
	}
	return do(events.Snapshot, t.n, "save etcd to %s on %s", drift.NextHop(t.State).SnapshotFile(), t.n.Name())
}

func installEtcd(t turn) *steps.Task {
	return t.do(events.UpgradeEtcd, "from %s to %s, which Kubernetes %s needs first", t.n.Last().Plane.EtcdVersion, t.Manifest.Upgrade.EtcdBefore(t.Hop()), t.Hop())
}

func installPlane(t turn) *steps.Task {
	return t.do(events.UpgradePlane, "etcd and the control plane, from %s to %s", t.n.Version(), t.Hop())
}

func installKubelet(t turn) *steps.Task {
	return t.do(events.UpgradeKubelet, "from %s to %s", t.n.Last().Node.Version, t.Hop())
}

// awaitRoute keeps a run from passing for done while a control plane that it leaves alone holds the next hop back.
func awaitRoute(p *plan) {
	if !p.rolling && p.Hop() != p.Manifest.Kubernetes && slices.ContainsFunc(p.Listed(), func(n *facts.Node) bool { return upgradeKubelet.needs(p.State, n) }) {
		p.rolling = true
		p.wait(facts.Each(p.Voters(), func(n *facts.Node) facts.Blockers {
			return facts.Block(facts.Temporary, n, "skew", "its API server is still %s", n.Version()).
				Fix("upgrade the control planes first: --only control-plane").If(drift.PlaneDue(p.State, n) || n.InTurn())
		}))
	}
}
