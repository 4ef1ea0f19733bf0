package machines

import (
	"maps"
	"slices"

	"github.com/pawl/pawl/events"
)

// missingText refuses a manifest that has a digest where its text should be, as
// one has that comes from an imported log. Its settings cannot be known.
func (s *State) missingText() []blocker {
	paths := slices.Sorted(maps.Keys(s.manifest.Sealed()))
	if len(paths) == 0 {
		return nil
	}
	return []blocker{block(conflict, nil, paths[0], "only its digest is known, since a log keeps no free text").
		fix("run pawl apply with the manifest that has the text")}
}

// secretConflicts refuses a run that could not put the named secrets in force on a node.
func (s *State) secretConflicts(n *node) (found []blocker) {
	h := n.facts()
	if h.OtherEncryption != "" && s.changesSettings() {
		name := s.encryptionSecret()
		found = append(found, block(conflict, n, "encryption.configuration",
			"the secret %s is not the configuration that the API server uses, and pawl never changes a cluster's keys", name).
			fix("put the host's %s in %s, or write encryption: {} to keep it; docs/production.md says how to rotate a key", h.OtherEncryption, name))
	}
	for _, secret := range h.Secrets {
		if !s.needsSecret(n, secret) {
			continue
		}
		kind := conflict
		if secret.Fault.Kind == events.Transient {
			kind = passing
		}
		b := block(kind, nil, "secret", "%s", secret.Fault.Message).fix("%s", secret.Fault.Fix)
		b.node = n // it is the same for every node, and clears when this one is probed again
		found = append(found, b)
	}
	return found
}

// changesSettings tells that the run is more than a repair or a reboot.
func (s *State) changesSettings() bool {
	return s.run.asked == events.GoalApply && !slices.Equal(s.run.options.Only, []string{events.OnlyRepair})
}

func (s *State) encryptionSecret() string {
	if s.manifest.Encryption == nil {
		return ""
	}
	return s.manifest.Encryption.Configuration
}

// needsSecret tells that the run cannot go without one. It can without a
// registry's login, if it has nothing to write to the node's runtime.
func (s *State) needsSecret(n *node, secret events.SecretFault) bool {
	switch {
	case slices.Contains(s.settings().secrets.InText(), secret.Name):
		return true
	case !s.changesSettings():
		return false
	case secret.Name == s.encryptionSecret(), secret.Fault.Kind == events.Transient:
		return true
	}
	return s.concerns(n) && n.facts().Settings[events.PartRuntime] != s.settings().digests[events.PartRuntime]
}

// secretWarnings says which secrets were not compared with what the hosts have.
func (s *State) secretWarnings() (warnings []string) {
	for _, n := range s.listed() {
		for _, secret := range n.facts().Secrets {
			if warning := secret.Fault.Message + ", so pawl cannot tell whether it is in force: " + secret.Fault.Fix; !slices.Contains(warnings, warning) {
				warnings = append(warnings, warning)
			}
		}
	}
	return warnings
}
