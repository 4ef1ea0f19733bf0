package preflight

import (
	"cmp"
	"maps"
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/events/fitness"
	"github.com/pawl/pawl/machines/internal/drift"
	"github.com/pawl/pawl/machines/internal/facts"
)

// runtimeEdits refuses new settings for a containerd whose files someone else has written. They are replaced whole.
func (c check) runtimeEdits(n *facts.Node) facts.Blockers {
	edited := n.Last().RuntimeEdited && n.Member() && !n.InTurn()
	if !edited || !c.Applying() || !c.Selected(n) || !slices.Contains(drift.Outdated(c.State, n), events.PartRuntime) {
		return nil
	}
	return facts.Block(facts.Conflict, n, "containerd", "/etc/containerd/config.toml, or a hosts.toml that goes with it, is not as pawl wrote it, and would be replaced").
		Fix("move what you need of it to the manifest's containerd section; then, on the host: sha256sum /etc/containerd/config.toml >/var/lib/pawl/containerd.sum")
}

// undoneDefaults refuses a manifest that would undo a safe default without saying so.
func (c check) undoneDefaults() facts.Blockers {
	m, planes := &c.Manifest, c.Planes()
	founding := c.Run.Asked == events.GoalApply && c.CA == "" && !slices.ContainsFunc(planes, c.MayHoldCluster)
	found := facts.Block(facts.Conflict, nil, "endpoint", "it would be %s, one of %d control planes, and can never be changed: the API would be lost with that host", m.Endpoint.Host, len(planes)).
		Fix("set endpoint.host to a load balancer, or to a free address with endpoint.virtual: true; or, to accept that, set endpoint.singleHost: true (with a KubeOne manifest, --endpoint-single-host=true)").
		If(founding && len(planes) > 1 && !m.Endpoint.SingleHost && slices.ContainsFunc(planes, c.IsEndpoint))
	return append(found, facts.Each(planes, func(n *facts.Node) facts.Blockers {
		return facts.About(facts.Conflict, n, fitness.KeyFile(n.Last().Plane, m)...).If(n.HoldsCluster())
	})...)
}

// networkConflicts refuses a backend that the running flannel does not have, and
// the first public address in a network that would leave its traffic open.
func (c check) networkConflicts() facts.Blockers {
	live, asked := c.Cluster.Last.PodNetwork, c.Manifest.Network.Backend
	switch {
	case live == nil || !drift.HasFlannel(c.State) || !c.Applying() || asked == live.Backend:
		return nil
	case asked != "":
		return facts.Block(facts.Conflict, nil, "network.backend", "flannel runs with %s, and the manifest asks for %s", live.Backend, asked).
			Fix("take the line out; or, %s", drift.SwitchBackend)
	case live.Backend != desired.VXLAN || facts.First(c.Active(), func(n *facts.Node) bool { return !n.Member() }) == nil:
		return nil
	}
	public := facts.Filter(c.Listed(), func(n *facts.Node) bool { return events.IsPublic(n.Known.IP) })
	if slices.ContainsFunc(public, func(n *facts.Node) bool { return n.Member() || c.HasStaleRecord(n) }) {
		return nil
	}
	return facts.Each(public, func(n *facts.Node) facts.Blockers {
		return facts.Block(facts.Conflict, n, "network.backend", "its address %s is public, and flannel's VXLAN is neither encrypted nor authenticated", n.Known.IP).
			Fix("give the host a privateAddress; or, to accept that, set network.backend: vxlan (with a KubeOne manifest, --network-backend vxlan)").If(n.Consent == "" && c.ToJoin(n))
	})
}

func (c check) lacksFlannel() bool {
	return c.Cluster.Last.API.OK && !c.Cluster.Last.Flannel && c.CNI() == desired.Flannel
}

// flannelWithoutProxy refuses what a manifest with cni: auto could not be refused for by itself.
func (c check) flannelWithoutProxy() facts.Blockers {
	known := c.Cluster.Last.API.OK || !slices.ContainsFunc(c.Planes(), c.MayHoldCluster)
	return facts.Block(facts.Conflict, nil, "kubeProxy.mode", "the cluster's network is flannel, which reaches the API through kube-proxy").
		Fix("remove mode: none, or set network.cni to external").If(known && c.ChangesCluster() && c.Manifest.WithoutKubeProxy() && c.CNI() == desired.Flannel)
}

// secondNetwork refuses to install flannel over another network plugin.
func (c check) secondNetwork(nodes []*facts.Node) facts.Blockers {
	other := c.OtherNetwork(nodes)
	return facts.Block(facts.Conflict, nil, "network.cni", "the cluster already has a network plugin: %s", other).Fix("set network.cni to external").If(other != "" && c.lacksFlannel())
}

// missingText refuses a manifest that has a digest where its text should be, as one has that comes from an imported log.
func (c check) missingText() facts.Blockers {
	paths := slices.Sorted(maps.Keys(c.Manifest.Sealed()))
	return facts.Block(facts.Conflict, nil, cmp.Or(paths...), "only its digest is known, since a log keeps no free text").
		Fix("run pawl apply with the manifest that has the text").If(paths != nil)
}

// secretConflicts refuses a run that could not put the named secrets in force on a node.
func (c check) secretConflicts(n *facts.Node) (found facts.Blockers) {
	h, named := n.Last(), c.Settings().Secrets
	if h.OtherEncryption != "" && c.ChangesCluster() {
		found = facts.Block(facts.Conflict, n, "encryption.configuration", "the secret %s is not the configuration that the API server uses, and apply never changes a cluster's keys", named.Encryption).
			Fix("put the host's %s in %s, or write encryption: {} to keep it; pawl rotate encryption-key then replaces the key", h.OtherEncryption, named.Encryption)
	}
	// A run can go without a registry's login, if it has nothing to write to the node's runtime.
	writesRuntime := c.Concerns(n) && h.Settings[events.PartRuntime] != c.Settings().Digests[events.PartRuntime]
	for _, secret := range h.Secrets {
		kind := facts.Conflict
		if secret.Fault.Kind == events.Transient {
			kind = facts.Temporary
		}
		toCreate := c.MissingMachineDeployments() != nil && slices.Contains(c.Manifest.References()["machineDeployments"], secret.Name)
		if toCreate || slices.Contains(named.InText(), secret.Name) || c.ChangesCluster() && (secret.Name == named.Encryption || kind == facts.Temporary || writesRuntime) {
			b := facts.Block(kind, nil, "secret", "%s", secret.Fault.Message).Fix("%s", secret.Fault.Fix)
			b[0].Subject = n // it is the same for every node, and clears when this one is probed again
			found = append(found, b...)
		}
	}
	return found
}

// fixedSettings refuses what a running node cannot become.
func (c check) fixedSettings(n *facts.Node) facts.Blockers {
	running := n.HoldsCluster() && n.Last().Unfinished.Stage != events.ResetBegun
	return facts.About(facts.Conflict, n, fitness.Unchangeable(n.Last(), &c.Manifest, n.Host, n.Role)...).If(running)
}
