package kube

import (
	"encoding/json"
	"slices"

	"sigs.k8s.io/yaml"

	"github.com/pawl/pawl/events/desired"
)

// CanonicalEncryption returns a canonical form of an EncryptionConfiguration, so that two
// which protect the same resources with the same keys are equal. A final identity provider is
// ignored, since pawl adds one. The result contains the keys.
func CanonicalEncryption(file []byte) string {
	var config struct {
		Resources []struct {
			Resources []string         `json:"resources"`
			Providers []desired.Fields `json:"providers"`
		} `json:"resources"`
	}
	if yaml.Unmarshal(file, &config) != nil {
		return ""
	}
	for i, r := range config.Resources {
		slices.Sort(r.Resources)
		if last := len(r.Providers) - 1; last >= 0 && r.Providers[last]["identity"] != nil {
			config.Resources[i].Providers = r.Providers[:last]
		}
	}
	text, _ := json.Marshal(config) // it has just been read as JSON
	return string(text)
}
