package machines

import (
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// Some defaults are for new clusters only. Each has a field in the manifest with
// three values. Set, it is put in force. Declined, nothing is said of it. Left out,
// the step that founds a cluster builds it in, and from then on the cluster keeps
// what its hosts and API show: so no log has to remember which clusters are new.

// founding tells that the run is to make a cluster, as far as the control planes have shown.
func (s *State) founding() bool {
	mayHoldCluster := func(n *node) bool { return holdsCluster(n) || !n.answers() && !s.lacksServer(n) }
	return s.run.asked == events.GoalApply && s.ca == "" && !slices.ContainsFunc(s.planes(), mayHoldCluster)
}

// defaultWarnings tells a running cluster which of those defaults it lacks.
func (s *State) defaultWarnings() (warnings []string) {
	m, live := &s.manifest, s.cluster.facts.PodNetwork
	if live == nil {
		return nil // the API did not answer, or the log is from before these defaults
	}
	stores := func(stage events.Encryption) bool {
		return slices.ContainsFunc(s.voters(), func(n *node) bool { return n.facts().Plane != nil && encryptionOf(n) == stage })
	}
	if m.Encryption == nil && (stores("") || stores(events.Decrypting)) {
		warnings = append(warnings, "Secrets are stored in etcd unencrypted: set encryption: true to encrypt them, or false to leave them so "+
			"(in a KubeOne manifest, features.encryptionProviders.enable)")
	}
	if declinesEncryption(m) && stores(events.Encrypting) {
		warnings = append(warnings, "encryption is false, and Secrets stay encrypted: pawl never decrypts them")
	}
	return warnings
}

// defaultConflicts refuses a manifest that would undo a default without saying so.
func (s *State) defaultConflicts() (found []blocker) {
	m, planes := &s.manifest, s.planes()
	if len(planes) > 1 && !m.Endpoint.SingleHost && s.founding() && slices.ContainsFunc(planes, s.isEndpoint) {
		found = append(found, block(conflict, nil, "endpoint", "it would be %s, one of %d control planes, and can never be changed: the API would be lost with that host",
			m.Endpoint.Host, len(planes)).
			fix("set endpoint.host to a load balancer or a virtual address; or, to accept that, set endpoint.singleHost: true (with a KubeOne manifest, --endpoint-single-host=true)"))
	}
	flag, set := m.APIServer.ExtraArgs[desired.EncryptionFlag]
	for _, n := range those(planes, holdsCluster) {
		if p := n.facts().Plane; set && p != nil && p.PawlKeyFile != "" && p.PawlKeyFile != flag {
			found = append(found, block(conflict, n, "encryption", "Secrets are encrypted with the keys in %s, and could not be read with another file", p.PawlKeyFile).
				fix("take %s out of apiServer.extraArgs; to change the keys, edit that file on every control plane", desired.EncryptionFlag))
		}
	}
	return found
}
