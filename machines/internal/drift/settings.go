// Package drift compares the last thing seen with the manifest. Operations, requests
// and preflight share its answers. The guard never reads them.
package drift

import (
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/facts"
)

// Differing returns those of some parts whose live settings are not the manifest's.
func Differing(s *facts.State, among []events.Part, live events.Settings) []events.Part {
	return facts.Filter(among, func(part events.Part) bool { return live[part] != s.Settings().Digests[part] })
}

// Edited returns those of some parts in which the run is to undo an edit by hand.
func Edited(among []events.Part, compared *facts.Comparisons) []events.Part {
	return facts.Filter(among, func(part events.Part) bool { return compared.ToMend(string(part)) })
}

// notInForce returns those of some parts that differ, or were edited.
func notInForce(among []events.Part, wanted, live events.Settings, compared *facts.Comparisons) []events.Part {
	return facts.Filter(among, func(part events.Part) bool { return live[part] != wanted[part] || compared.ToMend(string(part)) })
}

// Outdated lists the parts that a node must be configured for. Those that its upgrade will rewrite are left to
// that, so that it is disrupted once, unless they may be what has broken it: an unhealthy node is never upgraded.
func Outdated(s *facts.State, n *facts.Node) []events.Part {
	wanted, live := s.SettingsOf(n), n.Last().Settings
	differ, operation := notInForce(events.PartsOf(n.Role, wanted, live), wanted, live, &n.Compared), n.Turn.Operation
	if differ != nil && n.State == events.Unhealthy && operation != events.Configure && events.UpgradeParts[operation] == nil && n.FailingPrograms() != nil {
		return differ
	}
	outdated := facts.Filter(differ, func(part events.Part) bool {
		upgraded := part == events.PartKubelet && KubeletBehind(s, n) || slices.Contains(events.PodParts, part) && PlaneDue(s, n)
		return !upgraded || slices.Contains(differ, events.PartOfFiles(string(part))) // a flag goes together with the file that it names
	})
	if !LagsInEncryption(s, n) {
		return outdated
	}
	if !slices.Contains(outdated, events.PartAPIServer) {
		outdated = append(outdated, events.PartAPIServer)
	}
	return append(outdated, events.PartEncryption)
}

// Unstored lists the parts whose settings the cluster has yet to store.
func Unstored(s *facts.State) []events.Part {
	return notInForce(events.StoredParts, s.Settings().Digests, s.Cluster.Last.Settings, &s.Run.Compared)
}

// SettingsStored reports whether a join, upgrade or configure would get the settings that the run is to bring.
func SettingsStored(s *facts.State) bool { return !s.ChangesCluster() || Unstored(s) == nil }

// KubeProxyDiffers reports whether kube-proxy lacks the manifest's settings.
func KubeProxyDiffers(s *facts.State) bool {
	return notInForce([]events.Part{events.PartKubeProxy}, s.Settings().Digests, s.Cluster.Last.Settings, &s.Run.Compared) != nil
}

// Blueprint stands for all that an init builds into the node.
func Blueprint(s *facts.State, n *facts.Node) string {
	m := &s.Manifest
	built := []any{m.Kubernetes, m.Endpoint, m.Network.Pods, m.Network.Services, m.Network.Domain, s.SettingsOf(n), n.Known.Name, n.Known.IP}
	if m.Encryption != nil && m.Encryption.Disabled {
		built = append(built, m.Encryption)
	}
	return events.Digest(built...)
}

// Aim is what an operation is to bring, as the host's mark records it.
func Aim(s *facts.State, n *facts.Node, operation events.Step) string {
	switch {
	case operation == events.Configure:
		return events.Digest(s.SettingsOf(n))
	case events.UpgradeParts[operation] != nil:
		return s.Hop().String()
	}
	return ""
}

// Rewritten is the cluster's record that every Secret has been stored encrypted.
const Rewritten = "rewritten"

// Encryption is how far the control planes may take encryption at rest now. None may write what another could not read.
func Encryption(s *facts.State) events.Encryption {
	switch {
	case !s.Manifest.AsksForEncryption():
		return ""
	case slices.ContainsFunc(s.Voters(), func(n *facts.Node) bool { return n.Last().Encryption() == "" }):
		return events.Decrypting
	}
	return events.Encrypting
}

// LagsInEncryption reports whether a control plane has a stage of it to go.
func LagsInEncryption(s *facts.State, n *facts.Node) bool {
	return s.Manifest.AsksForEncryption() && n.Last().Plane != nil && n.Last().Encryption() != events.Encrypting && n.Last().Encryption() != Encryption(s)
}

// Unrecorded returns the members whose mark or SSH key has yet to be recorded, or whose copy of the keys is stale.
func Unrecorded(s *facts.State) []*facts.Node {
	// The control planes are not probed again for each worker that comes or goes.
	edited := slices.ContainsFunc(s.Nodes, func(n *facts.Node) bool { return n.JoinedInRun() || n.Consent != "" })
	return facts.Filter(s.Listed(), func(n *facts.Node) bool {
		h := n.Last()
		stale := h.StaleKeys || edited && n.IsPlane() || LacksManifestCopy(s, n)
		complete := h.Cluster.Marked == s.Name && h.KeyTrust == events.KeyRecorded && !stale
		// A node is tried once, so that a worker that cannot be written to holds nothing up.
		return !complete && !n.Did(events.RecordIdentity) && n.Member() && n.Answers() && !s.Spares(n)
	})
}

// LacksManifestCopy reports whether a control plane lacks a copy of the manifest that this run has put in force.
func LacksManifestCopy(s *facts.State, n *facts.Node) bool {
	return n.IsPlane() && s.AppliesAll() && n.Last().Sections != s.Settings().Applied
}
