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

// ControllerVersion follows the API servers, which the cloud controller must not be ahead of.
func ControllerVersion(s *facts.State) desired.Version {
	return cmp.Or(s.RunningVersion(), s.Manifest.Kubernetes)
}

// ControllerDigest stands for the controller that pawl would install: the
// manifest's settings, the minor version, and the service's own part.
func ControllerDigest(s *facts.State) string {
	return facts.Digest(s.Manifest.Cloud) + "-" + strconv.Itoa(ControllerVersion(s).Minor) + "-" + s.Cloud.Last.Controller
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

func backend(n *facts.Node) events.Backend {
	return events.Backend{Server: n.Server.ID, Address: cmp.Or(n.Known.IP, n.Server.PrivateAddress)}
}

// Backs returns a test of whether a member of the load balancer is a node's.
func Backs(n *facts.Node) func(events.Backend) bool {
	own := backend(n)
	return func(m events.Backend) bool {
		if m.Server != "" && own.Server != "" {
			return m.Server == own.Server
		}
		return m.Address != "" && m.Address == own.Address
	}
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
		return n.State != events.Removed && !wiped
	}
	for _, m := range balancer.Members {
		nodes := facts.Filter(s.Nodes, func(n *facts.Node) bool { return n.IsPlane() && Backs(n)(m) })
		if slices.Contains(nodes, leaving) || leaving == nil && nodes != nil && !slices.ContainsFunc(nodes, stays) {
			remove = append(remove, events.Backend{Server: m.Server, Address: m.Address})
		}
	}
	if leaving != nil || s.Resetting() {
		return nil, remove
	}
	for _, n := range s.Planes() {
		wanted := n.Consent == "" && n.Server.ID != "" && !n.Absent && (n.HoldsCluster() || n.Last().Unfinished.Stage == events.InitWaiting)
		if wanted && !slices.ContainsFunc(balancer.Members, Backs(n)) {
			add = append(add, backend(n))
		}
	}
	return add, remove
}
