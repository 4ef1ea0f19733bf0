package preflight

import (
	"cmp"
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/events/fitness"
	"github.com/pawl/pawl/machines/internal/drift"
	"github.com/pawl/pawl/machines/internal/facts"
	"github.com/pawl/pawl/machines/internal/guard"
)

// upgradePath refuses a version that the cluster cannot reach.
func (c check) upgradePath() facts.Blockers {
	target, running := c.Manifest.Kubernetes, c.RunningVersion()
	ahead := func(n *facts.Node) bool {
		return !n.Unlisted && n.Member() && facts.Older(target, n.Version()) && !drift.KubeletAhead(c.State, n)
	}
	if n := facts.First(c.Active(), ahead); n != nil && !running.IsZero() {
		return facts.Block(facts.Conflict, n, "kubernetes", "it runs %s, and the manifest asks for the older %s", n.Version(), target).Fix("kubeadm cannot downgrade: put %s back", n.Version())
	}
	if found := c.route(running, target); found != nil {
		return found
	}
	return facts.Each(c.Voters(), func(n *facts.Node) facts.Blockers {
		return facts.About(facts.Conflict, n, fitness.Etcd(n.Last().Plane, &c.Manifest, c.Cluster.Last.EtcdPin)...).If(!n.Unlisted)
	})
}

// route refuses a hop that has no release, and a kubelet that would be left behind on the way.
func (c check) route(running, target desired.Version) facts.Blockers {
	for minor := running.Minor + 1; minor < target.Minor && !running.IsZero(); minor++ {
		if running = c.Manifest.Upgrade.Through(minor); running.IsZero() {
			return facts.Block(facts.Conflict, nil, "kubernetes", "the way to %s leads through 1.%d, of which this pawl knows no release", target, minor).
				Fix("check the version; if it is meant, update pawl, or name a release of 1.%d in upgrade.via", minor)
		}
	}
	oldest := c.OldestKubelet()
	if facts.LagsTooFar(oldest.Version, target.Minor) && slices.ContainsFunc(c.Listed(), func(n *facts.Node) bool { return n.Is(oldest.Name) && c.Selected(n) }) {
		oldest = events.Sighting{} // the run takes it along
	}
	switch d, sighted := c.SightedDeployment(oldest); {
	case !sighted || !facts.LagsTooFar(oldest.Version, target.Minor):
	case c.TakesAlong(d):
		oldest = events.Sighting{}
	case facts.Older(running, target) && !running.IsZero():
		return facts.Block(facts.Conflict, nil, "skew", "%s has kubelet %s, more than %d minor versions behind %s", oldest.Name, oldest.Version, facts.MaxKubeletLag, target).
			Fix("raise its version with kubectl, or delete it; or pass --upgrade-machine-deployments, which replaces the servers of each that is behind and not paused")
	}
	return guard.UpgradePath(running, target, oldest)
}

// managed refuses a version that the provider cannot bring.
func (c check) managed() facts.Blockers {
	m, target := c.Cloud.Last.Managed, c.Manifest.Kubernetes
	if found := guard.UpgradePath(m.Master.Version, target, c.OldestKubelet()); found != nil {
		return found
	}
	if found := guard.ProviderSkew(m.Master.Version, target, c.OldestKubelet(), m.Master.MaxSkew); found != nil {
		return found
	}
	offered := func(v desired.Version) bool { return v.Minor == target.Minor && !facts.Older(v, target) }
	if facts.Older(m.Master.Version, target) && !slices.ContainsFunc(m.Master.Offered, offered) {
		return facts.Block(facts.Conflict, nil, "kubernetes", "the provider does not offer %s: it offers %v", target, m.Master.Offered).Fix("choose one that it does")
	}
	return append(c.unknownNames(), c.emptyDirLosses(m.EmptyDirs)...)
}

// Downgrade refuses a request that would put an older version in the place of an upgrade that the log shows
// to have begun. The hosts go on showing the old one until the first step of an upgrade is near its end.
func Downgrade(s *facts.State, goal events.Goal, wanted desired.Version) facts.Blockers {
	var upgrade desired.Version
	installs := func(step events.Step) bool { return events.UpgradeParts[step] != nil || step == events.UpdateMaster }
	for attempt, tried := range cmp.Or(s.Run, &facts.Run{}).Attempts {
		if installs(attempt.Step) && tried.Fault == nil && s.Run.Active() && attempt.Hop.Kubernetes.Compare(upgrade) > 0 {
			upgrade = attempt.Hop.Kubernetes
		}
	}
	for _, st := range s.Steps() {
		if installs(st.Step) && st.Running {
			upgrade = st.Version
		}
	}
	return facts.Block(facts.Conflict, nil, "kubernetes", "an upgrade to %s has begun, and the manifest asks for the older %s", upgrade, wanted).
		Fix("an upgrade cannot be undone: set kubernetes to %s", upgrade).If(slices.Contains([]events.Goal{events.GoalApply, events.GoalReboot, events.GoalPatch}, goal) && facts.Older(wanted, upgrade))
}
