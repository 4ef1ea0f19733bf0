package drift

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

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
	asked := s.Manifest.Network
	switch live := s.Cluster.Last.PodNetwork; {
	case s.CNI() != desired.Flannel:
		return want
	case live != nil && (live.Backend != "" || s.Cluster.Last.Flannel):
		want = live.PodNetwork
	case live == nil && (len(s.Voters()) > 0 || s.Restoring()): // not known
	case asked.Backend == "" && slices.ContainsFunc(s.Listed(), FacesPublic):
		want = events.PodNetwork{Backend: desired.WireGuard, Policy: true}
	default:
		want = events.PodNetwork{Backend: desired.VXLAN, Policy: true}
	}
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

// ControllerVersion follows the API servers, which the cloud controller must not be ahead of.
func ControllerVersion(s *facts.State) desired.Version {
	return cmp.Or(s.RunningVersion(), s.Manifest.Kubernetes)
}

// ControllerDigest stands for the controller that pawl would install: the
// manifest's settings, the minor version, and the service's own part.
func ControllerDigest(s *facts.State) string {
	return events.Digest(s.Manifest.Cloud) + "-" + strconv.Itoa(ControllerVersion(s).Minor) + "-" + s.Cloud.Last.Controller
}

// ControllerSettled reports whether no node need wait for the cloud controller to be
// installed. What is unknown or in flux is no reason to install it again.
func ControllerSettled(s *facts.State) bool {
	if s.Manifest.Cloud.Controller != desired.InstallController || !s.ChangesCluster() {
		return true
	}
	installed, wanted := strings.Split(s.Cluster.Last.Settings[events.PartCloudController], "-"), strings.Split(ControllerDigest(s), "-")
	if len(installed) != len(wanted) {
		return false
	}
	inFlux := slices.ContainsFunc(s.Voters(), func(n *facts.Node) bool { return n.InTurn() || n.Version().IsZero() })
	return installed[0] == wanted[0] && (installed[1] == wanted[1] || inFlux) && (installed[2] == wanted[2] || wanted[2] == "")
}

// Backend is a node as a member of the load balancer.
func Backend(n *facts.Node) events.Backend {
	return events.Backend{Server: n.Server.ID, Address: cmp.Or(n.Known.IP, n.Server.PrivateAddress)}
}

// Balancer returns the members that the load balancer lacks and those that it should lose: all of that,
// or only the member of a node that is leaving. A member that is no node of this cluster's is never touched.
func Balancer(s *facts.State, leaving *facts.Node) (add, remove []events.Backend) {
	balancer := s.Cloud.Last.Balancer
	if balancer == nil {
		return nil, nil
	}
	stays := func(n *facts.Node) bool {
		wiped := s.Resetting() && n.Fresh() && n.Answers() && len(n.Last().Traces) == 0
		return n.State != events.Removed && !wiped && (!n.Unlisted || n.IsStray() || n.Consent != "")
	}
	for _, m := range balancer.Members {
		nodes := facts.Filter(s.Nodes, func(n *facts.Node) bool { return n.IsPlane() && Backend(n).Is(m) })
		if slices.Contains(nodes, leaving) || leaving == nil && nodes != nil && !slices.ContainsFunc(nodes, stays) {
			remove = append(remove, events.Backend{Server: m.Server, Address: m.Address})
		}
	}
	if leaving != nil || s.Resetting() {
		return nil, remove
	}
	for _, n := range s.Planes() {
		wanted := n.Consent == "" && (n.Server.ID != "" && !n.Absent || n.Host.OutsideCloud && n.Known.IP != "") && (n.HoldsCluster() || n.Last().Unfinished.Stage == events.InitWaiting)
		if wanted && !slices.ContainsFunc(balancer.Members, Backend(n).Is) {
			add = append(add, Backend(n))
		}
	}
	return add, remove
}
