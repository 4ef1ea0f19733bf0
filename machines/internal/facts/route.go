package facts

import (
	"cmp"
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// An upgrade goes in hops of one minor version. The control planes make each of them, and a kubelet
// only the last, and any after which it would be left too far behind. Which hop it is follows from
// the hosts alone, so a run with no log goes on with the same one.

// MaxKubeletLag is by how many minor versions a kubelet may trail the API.
const MaxKubeletLag = 3

// Hop returns the release that the upgrade is bringing now. With none under way, that is the manifest's.
func (s *State) Hop() desired.Version {
	if s.cache.hop.IsZero() {
		s.cache.hop = s.findHop()
	}
	return s.cache.hop
}

func (s *State) findHop() desired.Version {
	target := s.Manifest.Kubernetes
	oldest, next, present := target.Minor, target.Minor, []desired.Version{}
	for _, n := range s.Voters() {
		if p := n.Last().Plane; p != nil && !p.Oldest.IsZero() {
			oldest, next, present = min(oldest, p.Oldest.Minor), min(next, p.Oldest.Minor+1), append(present, p.Version)
		}
		// A hop has not ended until its last control plane is verified.
		if mark := n.Last().Operation; mark.Kind == events.UpgradePlane {
			if aim, err := desired.ParseVersion(mark.Aim); err == nil {
				next, present = min(next, aim.Minor), append(present, aim)
			}
		}
	}
	// A hop that has begun keeps its patch release, whatever the manifest has come to say.
	begun := func(minor int) (newest desired.Version) {
		for _, v := range present {
			if v.Minor == minor && v.Compare(newest) > 0 {
				newest = v
			}
		}
		return newest
	}
	holdsBack := func(n *Node) bool { return s.Selected(n) && n.Member() && n.MustCatchUp(next) }
	switch {
	case next > oldest && begun(next).IsZero() && (slices.ContainsFunc(s.Listed(), holdsBack) || s.MachinesMustCatchUp(next)):
		return cmp.Or(begun(oldest), target)
	case next == target.Minor:
		return target
	}
	return cmp.Or(begun(next), s.Manifest.Upgrade.Through(next), target)
}

// MustCatchUp reports whether a kubelet must have its turn, or finish it, before the API moves to a minor version.
func (n *Node) MustCatchUp(minor int) bool {
	node := n.Last().Node
	return node != nil && n.Consent == "" && (LagsTooFar(node.Version, minor) || n.Turn.Operation == events.UpgradeKubelet)
}

// LagsTooFar reports whether a kubelet's version is known, and too old for an API of a minor version.
func LagsTooFar(kubelet desired.Version, minor int) bool {
	return !kubelet.IsZero() && minor-kubelet.Minor > MaxKubeletLag
}

// EtcdTooOld lists a control plane whose etcd could not follow a hop to another minor version of Kubernetes.
func (s *State) EtcdTooOld(n *Node, hop desired.Version) Blockers {
	p, next := n.Last().Plane, hop.Release()
	if p == nil || p.Oldest.Minor >= next.Version.Minor || !Older(p.EtcdVersion, next.EtcdFrom) {
		return nil
	}
	return s.Unwaived(Block(Temporary, n, events.CheckEtcdVersion, "Kubernetes %s brings etcd 3.%d, which is safe only from etcd %s, and it runs %s",
		hop, next.Etcd.Minor, next.EtcdFrom, p.EtcdVersion).Fix("let a run upgrade its etcd: --only control-plane"))
}
