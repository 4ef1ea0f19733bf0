package machines

import (
	"cmp"
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

func (s *State) lacksFlannel() bool {
	return s.cni() == desired.Flannel && s.cluster.facts.API.OK && !s.cluster.facts.Flannel
}

// networkSettled tells that joins need not wait for the network plugin.
func (s *State) networkSettled() bool {
	return s.cni() != desired.Flannel || s.cluster.facts.Flannel && !s.lacksPolicy() || !s.changesCluster()
}

// lacksPolicy tells that the manifest asks a running network for a controller that it does not have.
func (s *State) lacksPolicy() bool {
	live, asked := s.cluster.facts.PodNetwork, s.manifest.Network.Policy
	return live != nil && !live.Policy && asked != nil && *asked
}

func (s *State) networkTask() task {
	switch want := s.podNetwork(); {
	case s.cluster.facts.Flannel:
		return do(events.InstallNetwork, nil, "nothing enforces NetworkPolicy")
	case want.Backend == desired.WireGuard:
		return do(events.InstallNetwork, nil, "the cluster has no flannel; it will carry pod traffic by WireGuard, on UDP port 51820")
	}
	return do(events.InstallNetwork, nil, "the cluster has no flannel")
}

// podNetwork is what the cluster is to have. Where the manifest is silent, a network
// that pawl has installed before stays as it is, and a new one gets the safe defaults.
func (s *State) podNetwork() events.PodNetwork {
	if s.cni() != desired.Flannel {
		return events.PodNetwork{}
	}
	var want events.PodNetwork
	live := s.cluster.facts.PodNetwork
	switch {
	case live != nil && (live.Backend != "" || s.cluster.facts.Flannel):
		want = live.PodNetwork
	case live == nil && (len(s.voters()) > 0 || s.restoring()): // not known
	case slices.ContainsFunc(s.listed(), facesPublic):
		want = events.PodNetwork{Backend: desired.WireGuard, Policy: true}
	default:
		want = events.PodNetwork{Backend: desired.VXLAN, Policy: true}
	}
	asked := s.manifest.Network
	return events.PodNetwork{Backend: cmp.Or(asked.Backend, want.Backend), Policy: *cmp.Or(asked.Policy, &want.Policy)}
}

// exposed tells that other nodes reach this one at a public address.
func exposed(n *node) bool { return events.IsPublic(n.settled.ip) }

// facesPublic tells that anyone can reach the host. VXLAN takes packets at all of its addresses, whichever the node uses.
func facesPublic(n *node) bool {
	return exposed(n) || slices.ContainsFunc(n.facts().System.Addresses, events.IsPublic)
}

const switchBackend = "to change it, at the cost of an outage of pod traffic: kubectl -n kube-system delete daemonset pawl-flannel, " +
	"then pawl apply with network.backend set, then pawl reboot"

// networkConflicts refuses a backend that the running flannel does not have, and
// the first public address in a network that would leave its traffic open.
func (s *State) networkConflicts() (found []blocker) {
	live, asked := s.cluster.facts.PodNetwork, s.manifest.Network.Backend
	switch {
	case live == nil || !s.cluster.facts.Flannel || s.cni() != desired.Flannel || s.run.goal != events.GoalApply:
	case asked != "" && asked != live.Backend:
		return []blocker{block(conflict, nil, "network.backend", "flannel runs with %s, and the manifest asks for %s", live.Backend, asked).
			fix("take the line out; or, %s", switchBackend)}
	case asked == "" && live.Backend == desired.VXLAN && !slices.ContainsFunc(s.listed(), func(n *node) bool { return exposed(n) && (n.member() || s.haunted(n)) }):
		for _, n := range those(s.listed(), func(n *node) bool { return exposed(n) && n.consent == "" && s.wanted(n) }) {
			found = append(found, block(conflict, n, "network.backend", "its address %s is public, and flannel's VXLAN is neither encrypted nor authenticated", n.settled.ip).
				fix("give the host a privateAddress; or, to accept that, set network.backend: vxlan (with a KubeOne manifest, --network-backend vxlan)"))
		}
	}
	return found
}

// podNetworkWarnings tells a running network which of the defaults it lacks.
func (s *State) podNetworkWarnings() (warnings []string) {
	live, asked := s.cluster.facts.PodNetwork, s.manifest.Network
	if live == nil || !s.cluster.facts.Flannel || s.cni() != desired.Flannel {
		return nil
	}
	switch {
	case asked.Policy == nil && !live.Policy && !live.OtherPolicy:
		warnings = append(warnings, "nothing enforces NetworkPolicy: set network.policy: true to enforce it, or false to leave it so (with a KubeOne manifest, --network-policy)")
	case asked.Policy != nil && !*asked.Policy && live.Policy:
		warnings = append(warnings, "network.policy is false, and the controller that pawl installed is left in place: kubectl -n kube-system delete daemonset pawl-network-policy removes it")
	}
	if asked.Backend == "" && live.Backend == desired.VXLAN && slices.ContainsFunc(s.listed(), facesPublic) {
		warnings = append(warnings, "hosts with public addresses take pod traffic by VXLAN, which is neither encrypted nor authenticated: "+
			"set network.backend: vxlan to accept that. wireguard is both; "+switchBackend)
	}
	return warnings
}
