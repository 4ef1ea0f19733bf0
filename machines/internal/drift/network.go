package drift

import (
	"cmp"
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/machines/internal/facts"
)

// HasFlannel reports whether pawl's flannel runs, and is the manifest's network.
func HasFlannel(s *facts.State) bool { return s.Cluster.Last.Flannel && s.CNI() == desired.Flannel }

// NetworkSettled reports whether joins need not wait for the network plugin.
func NetworkSettled(s *facts.State) bool {
	live, asked := s.Cluster.Last.PodNetwork, s.Manifest.Network.Policy
	lacksPolicy := live != nil && !live.Policy && asked != nil && *asked
	return s.CNI() != desired.Flannel || s.Cluster.Last.Flannel && !lacksPolicy || !s.ChangesCluster()
}

// PodNetwork is what the cluster is to have. Where the manifest is silent, a network
// that pawl has installed before stays as it is, and a new one gets the safe defaults.
func PodNetwork(s *facts.State) (want events.PodNetwork) {
	switch live := s.Cluster.Last.PodNetwork; {
	case s.CNI() != desired.Flannel:
		return want
	case live != nil && (live.Backend != "" || s.Cluster.Last.Flannel):
		want = live.PodNetwork
	case live == nil && (len(s.Voters()) > 0 || s.Restoring()): // not known
	case slices.ContainsFunc(s.Listed(), FacesPublic):
		want = events.PodNetwork{Backend: desired.WireGuard, Policy: true}
	default:
		want = events.PodNetwork{Backend: desired.VXLAN, Policy: true}
	}
	asked := s.Manifest.Network
	return events.PodNetwork{Backend: cmp.Or(asked.Backend, want.Backend), Policy: *cmp.Or(asked.Policy, &want.Policy)}
}

// FacesPublic reports whether anyone can reach the host. VXLAN takes packets at all of its addresses, whichever the node uses.
func FacesPublic(n *facts.Node) bool {
	return events.IsPublic(n.Known.IP) || slices.ContainsFunc(n.Last().System.Addresses, events.IsPublic)
}

// SwitchBackend is the advice for a flannel with another backend than is wanted.
const SwitchBackend = "to change it, at the cost of an outage of pod traffic: kubectl -n kube-system delete daemonset pawl-flannel, " +
	"then pawl apply with network.backend set, then pawl reboot"

// NetworkConfig names the file in /etc/cni/net.d that is to give pods their
// network. It is empty if that is another plugin's, and no control plane shows it yet.
func NetworkConfig(s *facts.State) string {
	if s.CNI() == desired.Flannel {
		return events.FlannelConfig
	}
	for _, n := range s.Planes() {
		if files := n.Last().System.Networks; n.Member() && len(files) > 0 {
			return files[0]
		}
	}
	return ""
}

// Networkless reports whether the cluster has no network plugin. No Node is then Ready, alive or dead.
func Networkless(s *facts.State) bool {
	return slices.ContainsFunc(s.Planes(), func(n *facts.Node) bool { return n.Last().Node != nil && n.Last().Node.LacksNetwork })
}
