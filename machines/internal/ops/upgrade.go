package ops

import (
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/drift"
	"github.com/pawl/pawl/machines/internal/facts"
	"github.com/pawl/pawl/machines/internal/steps"
)

var (
	fetch = &rollout{
		name: events.Fetch, pace: allAtOnce, everyPlane: true, stages: []stage{download},
		needed: func(s *facts.State, n *facts.Node) bool {
			return upgrades(s, n) && n.Last().Fetched != s.Manifest.Kubernetes && (drift.PlaneBehind(s, n) || drift.KubeletBehind(s, n))
		},
	}
	snapshot = &rollout{name: events.Snapshot, needed: snapshotDue, pace: oneAtATime, stages: []stage{saveEtcd}}

	upgradePlane = &rollout{
		name: events.UpgradePlane, pace: oneAtATime, everyPlane: true, notOnSick: true,
		needed: func(s *facts.State, n *facts.Node) bool { return upgrades(s, n) && drift.PlaneBehind(s, n) },
		stages: []stage{installPlane}, windUp: verifyAndConfirm,
	}
	upgradeKubelet = &rollout{
		name: events.UpgradeKubelet, pace: planesThenCanary, notOnSick: true,
		needed: func(s *facts.State, n *facts.Node) bool { return upgrades(s, n) && drift.KubeletBehind(s, n) },
		stages: []stage{beforeDrain, drain, installKubelet}, windUp: returnToService,
	}
)

// upgrades reports whether the run may change a node's version. A restore only takes back a kubelet that is ahead.
func upgrades(s *facts.State, n *facts.Node) bool {
	return s.Applying() && s.Selected(n) && (s.Run.Options.Origin == nil || drift.KubeletAhead(s, n))
}

func snapshotDue(s *facts.State, n *facts.Node) bool {
	// Once any control plane has moved, the state from before is gone.
	moved := func(p *facts.Node) bool {
		return p.Last().Plane != nil && !drift.PlaneBehind(s, p) || p.Turn.Operation == events.UpgradePlane
	}
	return n.IsPlane() && upgrades(s, n) && !s.Run.Done[events.Snapshot] && !slices.ContainsFunc(s.Voters(), moved)
}

func download(t turn) *steps.Task {
	return do(events.Fetch, t.n, "download Kubernetes %s and its images", t.Manifest.Kubernetes)
}

func saveEtcd(t turn) *steps.Task {
	if to := t.BackupDestination(); to != nil {
		return do(events.Snapshot, t.n, "back up etcd and the cluster's keys to %s", to.To)
	}
	return do(events.Snapshot, t.n, "save etcd to /var/lib/pawl/snapshots/before-v%s.db on %s", t.Manifest.Kubernetes, t.n.Name())
}

func installPlane(t turn) *steps.Task {
	return t.do(events.UpgradePlane, "etcd and the control plane, from %s to %s", t.n.Version(), t.Manifest.Kubernetes)
}

func installKubelet(t turn) *steps.Task {
	return t.do(events.UpgradeKubelet, "from %s to %s", t.n.Last().Node.Version, t.Manifest.Kubernetes)
}
