package preflight

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/machines/internal/drift"
	"github.com/pawl/pawl/machines/internal/facts"
	"github.com/pawl/pawl/machines/internal/guard"
)

var (
	// Kubernetes 1.34 brings etcd 3.6, to which etcd allows an upgrade only from 3.5.26.
	firstWithEtcd36 = desired.Version{Major: 1, Minor: 34}
	etcdBefore36    = desired.Version{Major: 3, Minor: 5, Patch: 26}
)

// upgradePath refuses a version that the cluster cannot reach in one upgrade.
func (c check) upgradePath() (found facts.Blockers) {
	target, running := c.Manifest.Kubernetes, c.RunningVersion()
	if running.IsZero() {
		return nil
	}
	for _, n := range c.Active() {
		switch v, p := n.Version(), n.Last().Plane; {
		case n.Unlisted:
		case n.Member() && facts.Older(target, v) && !drift.KubeletAhead(c.State, n):
			return facts.Block(facts.Conflict, n, "kubernetes", "it runs %s, and the manifest asks for the older %s", v, target).Fix("kubeadm cannot downgrade: put %s back", v)
		case p != nil && facts.Older(v, firstWithEtcd36) && !facts.Older(target, firstWithEtcd36) && facts.Older(p.EtcdVersion, etcdBefore36):
			found = append(found, facts.Block(facts.Conflict, n, "etcd-version", "Kubernetes %s brings etcd 3.6, which is safe only from etcd %s, and it runs %s", target, etcdBefore36, p.EtcdVersion).
				Fix("first apply %s with etcd.imageTag: %s-0; then upgrade, with that line removed", running, etcdBefore36)...)
		}
	}
	return slices.Concat(guard.UpgradePath(running, target, c.OldestKubelet()), found, c.etcdPin())
}

// etcdPin refuses an image that would move etcd to another minor version, which only an upgrade does, behind its checks and its snapshot.
func (c check) etcdPin() facts.Blockers {
	release, _, _ := strings.Cut(c.Manifest.Etcd.ImageTag, "-")
	pin, err := desired.ParseVersion(release)
	if err != nil {
		return nil // there is no pin, or it names no version
	}
	if pin.Minor <= etcdBefore36.Minor && !facts.Older(c.Manifest.Kubernetes, firstWithEtcd36) {
		return facts.Block(facts.Conflict, nil, "etcd.imageTag", "Kubernetes %s brings etcd 3.6, and the manifest pins %s", c.Manifest.Kubernetes, pin).
			Fix("remove the pin together with the change of version")
	}
	for _, n := range c.Voters() {
		if p := n.Last().Plane; p != nil && !p.EtcdVersion.IsZero() && p.EtcdVersion.Minor != pin.Minor {
			return facts.Block(facts.Conflict, n, "etcd.imageTag", "it runs etcd %s, and the manifest pins %s", p.EtcdVersion, pin).Fix("pin a release of 3.%d, or none", p.EtcdVersion.Minor)
		}
	}
	return nil
}

// managed refuses a version that the provider cannot bring.
func (c check) managed() facts.Blockers {
	m, target := c.Cloud.Last.Managed, c.Manifest.Kubernetes
	if found := guard.UpgradePath(m.Master.Version, target, c.OldestKubelet()); found != nil {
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
	installs := func(step events.Step) bool { return drift.UpgradeParts[step] != nil || step == events.UpdateMaster }
	for attempt, tried := range cmp.Or(s.Run, &facts.Run{}).Attempts {
		if installs(attempt.Step) && tried.Fault == nil && s.Run.Active() {
			upgrade = s.Manifest.Kubernetes
		}
	}
	for _, st := range s.Steps() {
		if installs(st.Step) && st.Running {
			upgrade = st.Version
		}
	}
	return facts.Block(facts.Conflict, nil, "kubernetes", "an upgrade to %s has begun, and the manifest asks for the older %s", upgrade, wanted).
		Fix("an upgrade cannot be undone: set kubernetes to %s", upgrade).If((goal == events.GoalApply || goal == events.GoalReboot) && facts.Older(wanted, upgrade))
}
