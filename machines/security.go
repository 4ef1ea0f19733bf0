package machines

import (
	"cmp"
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// rewritten is the cluster's record that every Secret has been stored encrypted.
const rewritten = "rewritten"

func declinesEncryption(m *desired.Cluster) bool { return m.Encryption != nil && m.Encryption.Disabled }

func encryptionOf(n *node) events.Encryption {
	if p := n.facts().Plane; p != nil {
		return p.Encryption
	}
	return ""
}

// encryption is how far the control planes may take encryption at rest now. None
// may write what another could not read.
func (s *State) encryption() events.Encryption {
	switch {
	case !s.manifest.AsksForEncryption():
		return ""
	case slices.ContainsFunc(s.voters(), func(n *node) bool { return encryptionOf(n) == "" }):
		return events.Decrypting
	}
	return events.Encrypting
}

// lagsInEncryption tells that a control plane has a stage of it to go.
func (s *State) lagsInEncryption(n *node) bool {
	if !s.manifest.AsksForEncryption() || n.facts().Plane == nil {
		return false
	}
	return encryptionOf(n) != events.Encrypting && encryptionOf(n) != s.encryption()
}

// rewriteDue tells that Secrets from before encryption may still be stored in the clear.
func (s *State) rewriteDue() bool {
	return s.manifest.AsksForEncryption() && s.appliesAll() &&
		s.cluster.facts.Settings[events.PartEncryption] != rewritten &&
		!slices.ContainsFunc(s.voters(), func(n *node) bool { return encryptionOf(n) != events.Encrypting || n.operation != "" })
}

// requested tells that a node's kubelet has asked for a serving certificate that it may have.
func requested(n *node) bool {
	node := n.facts().Node
	return node != nil && node.Requests > 0
}

// uncertified keeps a run from ending while kubectl logs and exec would fail on a node.
func uncertified(n *node) []blocker {
	h := n.facts()
	if !h.Uncertified || h.Node == nil {
		return nil
	}
	return []blocker{block(passing, n, "serving-certificate", "its kubelet has none: %s", cmp.Or(h.Node.Misfit, "it has no request that is approved")).
		fix("see kubectl get csr, and journalctl -u kubelet on the host")}
}

// wantedSettings returns what a probe needs to tell that settings which pawl did
// not make are the manifest's, or nil if it has made them on all of these nodes.
func (s *State) wantedSettings(targets []events.Target) *events.Wanted {
	adopted := func(t events.Target) bool { return s.byID[t.ID].facts().Prepared == "" }
	if len(s.settings().digests) == 0 || !slices.ContainsFunc(targets, adopted) {
		return nil
	}
	m := s.manifest
	m.ControlPlane, m.Pools, m.Addons = nil, nil, nil
	return &events.Wanted{Manifest: m, Settings: s.settings().digests, NoProxy: s.settings().noProxy}
}
