package drift

import (
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/machines/internal/facts"
)

// A program is behind until it has the manifest's version, and due if it is to move in the present hop.

// PlaneBehind reports whether a control plane's programs are behind.
func PlaneBehind(s *facts.State, n *facts.Node) bool {
	return n.Last().Plane != nil && facts.Older(n.Last().Plane.Oldest, s.Manifest.Kubernetes)
}

// PlaneDue reports whether they are due.
func PlaneDue(s *facts.State, n *facts.Node) bool {
	return n.Last().Plane != nil && facts.Older(n.Last().Plane.Oldest, s.Hop())
}

// EtcdBehind reports whether a control plane's etcd is too old for some hop to come, unless an earlier one mends that.
func EtcdBehind(s *facts.State, n *facts.Node) bool {
	for minor := s.Manifest.Kubernetes.Minor; n.Last().Plane != nil && minor > n.Last().Plane.Oldest.Minor; minor-- {
		if s.EtcdTooOld(n, desired.Version{Major: 1, Minor: minor}) != nil {
			return true
		}
	}
	return false
}

// EtcdDue reports whether it needs a later patch release before the present hop.
func EtcdDue(s *facts.State, n *facts.Node) bool {
	return s.EtcdTooOld(n, s.Hop()) != nil && n.Last().Plane.EtcdVersion.Minor == s.Hop().Release().EtcdFrom.Minor
}

// NextHop is the present hop, or the one of etcd alone that comes before it.
func NextHop(s *facts.State) events.Hop {
	hop := events.Hop{Kubernetes: s.Hop()}
	if facts.First(s.Voters(), func(n *facts.Node) bool { return EtcdDue(s, n) }) != nil {
		hop.Etcd = s.Manifest.Upgrade.EtcdBefore(s.Hop())
	}
	return hop
}

// KubeletBehind reports whether a kubelet is behind.
func KubeletBehind(s *facts.State, n *facts.Node) bool {
	return n.Last().Node != nil && (facts.Older(n.Last().Node.Version, s.Manifest.Kubernetes) || KubeletAhead(s, n))
}

// KubeletDue reports whether it is due.
func KubeletDue(s *facts.State, n *facts.Node) bool {
	if hop := s.Hop(); hop != s.Manifest.Kubernetes {
		return n.MustCatchUp(hop.Minor+1) && facts.Older(n.Last().Node.Version, hop)
	}
	return KubeletBehind(s, n)
}

// KubeletAhead reports whether a restore has left a worker's kubelet newer than the API.
func KubeletAhead(s *facts.State, n *facts.Node) bool {
	return !n.IsPlane() && facts.Older(s.Manifest.Kubernetes, n.Version()) && s.Restored() != nil
}

// ToFetch is the release that a node installs next, or zero if it is too early for that. A worker that goes
// straight to the manifest's gets it before the first hop, so that one which is not to be had stops the run there.
func ToFetch(s *facts.State, n *facts.Node) desired.Version {
	switch target := s.Manifest.Kubernetes; {
	case s.Hop() == target || PlaneDue(s, n) || KubeletDue(s, n):
		return s.Hop()
	case !n.IsPlane() && !n.MustCatchUp(target.Minor):
		return target
	}
	return desired.Version{}
}
