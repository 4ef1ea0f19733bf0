package events

import (
	"maps"
	"slices"

	"github.com/pawl/pawl/events/desired"
)

// NamedSecrets are the names of the secrets that a manifest puts on hosts. A probe
// compares each with what is in force, and reports no value and no digest of one.
type NamedSecrets struct {
	// Parts has those that each part of the settings names, and Hooks the hooks'.
	Parts map[Part][]string `json:"parts,omitempty"`
	Hooks []string          `json:"hooks,omitempty"`
	// Setups has the same for the parts of a node's setup, by its group. The empty name stands for none.
	Setups map[string]map[Part][]string `json:"setups,omitempty"`
	// Registries are those that have a login.
	Registries []desired.Registry `json:"registries,omitempty"`
	// Encryption is the one that holds the EncryptionConfiguration.
	Encryption string `json:"encryption,omitempty"`
}

// StaleSecret takes the place of a part's digest where a secret has changed since
// the part was put in force. No manifest has it, so the part is configured again.
const StaleSecret = "stale-secret"

// SecretFault is why a named secret could not be compared, or cannot be used.
type SecretFault struct {
	Name  string `json:"name"`
	Fault Fault  `json:"fault"`
}

// sectionParts has the part that each section of a manifest belongs to.
var sectionParts = map[string]Part{
	"apiServer": PartAPIServer, "controllerManager": PartControllerManager, "scheduler": PartScheduler, "etcd": PartEtcd,
	"containerd": PartRuntime, "kubelet": PartKubelet, "kubeProxy": PartKubeProxy, "staticPods": PartStaticPods,
}

// SecretsOf returns those that a manifest names.
func SecretsOf(m *desired.Cluster) NamedSecrets {
	references := m.References()
	named := NamedSecrets{Hooks: references["rollout"]}
	for section, part := range sectionParts {
		if names := references[section]; names != nil {
			if named.Parts == nil {
				named.Parts = map[Part][]string{}
			}
			named.Parts[part] = names
		}
	}
	if references["files"] != nil || references["groups"] != nil {
		named.Setups = map[string]map[Part][]string{}
		for _, g := range append([]desired.Group{{}}, m.Groups...) {
			parts := map[Part][]string{}
			for _, f := range FilesOf(m, desired.Host{Group: g.Name}, ControlPlane) {
				if f.Secret() {
					parts[f.Part] = append(parts[f.Part], desired.SecretsIn(f.Content)...)
				}
			}
			named.Setups[g.Name] = parts
		}
	}
	for _, r := range m.Containerd.Registries {
		if r.Login != "" {
			named.Registries = append(named.Registries, r)
		}
	}
	if m.Encryption != nil {
		named.Encryption = m.Encryption.Configuration
	}
	return named
}

// Of returns those that one part names, on a host of a group.
func (n NamedSecrets) Of(part Part, group string) []string {
	if part.IsSetup() {
		return n.Setups[group][part]
	}
	return n.Parts[part]
}

// InText lists those that the manifest's free text names, in order.
func (n NamedSecrets) InText() []string {
	names := slices.Concat(append(slices.Collect(maps.Values(n.Parts)), n.Hooks)...)
	for _, parts := range n.Setups {
		names = append(names, slices.Concat(slices.Collect(maps.Values(parts))...)...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
