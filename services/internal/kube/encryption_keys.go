package kube

import (
	"encoding/json"
	"errors"
	"slices"

	"sigs.k8s.io/yaml"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/internal/remote"
)

// An encryptionFile is an EncryptionConfiguration, read as far as a rotation needs.
type encryptionFile struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Resources  []struct {
		Resources []string `json:"resources"`
		// Each provider has one member, which names its kind.
		Providers []map[string]json.RawMessage `json:"providers"`
	} `json:"resources"`
}

// An EncryptionKey is one of a provider's. Its name is its id.
type EncryptionKey struct {
	Name   string `json:"name"`
	Secret string `json:"secret"`
}

type keyList struct {
	Keys []EncryptionKey `json:"keys"`
}

func keysOf(provider map[string]json.RawMessage) (kind string, keys []EncryptionKey) {
	for kind, raw := range provider {
		var list keyList
		_ = json.Unmarshal(raw, &list) // a provider of another shape has no keys here
		return kind, list.Keys
	}
	return "", nil
}

// readEncryption returns a configuration, and the providers in it that are for Secrets alone. No error quotes the file.
func readEncryption(file []byte) (*encryptionFile, *[]map[string]json.RawMessage, error) {
	var config encryptionFile
	if EncryptionOf(file) != events.Encrypting || yaml.Unmarshal(file, &config) != nil {
		return nil, nil, errors.New("the API server does not encrypt Secrets")
	}
	for i, r := range config.Resources {
		if !slices.ContainsFunc(r.Resources, coversSecrets) {
			continue
		}
		if !slices.Equal(r.Resources, []string{"secrets"}) {
			break
		}
		if slices.ContainsFunc(r.Providers, func(p map[string]json.RawMessage) bool {
			kind, keys := keysOf(p)
			return kind != "identity" && len(keys) == 0
		}) {
			return nil, nil, errors.New("a KMS plugin holds the key to Secrets, and rotates it itself")
		}
		return &config, &config.Resources[i].Providers, nil
	}
	return nil, nil, errors.New("the key to Secrets also encrypts other resources, which pawl does not store again")
}

// EncryptionRing is the keyring that an EncryptionConfiguration shows.
func EncryptionRing(file []byte) (ring events.Keyring) {
	_, providers, err := readEncryption(file)
	if err != nil {
		return events.Keyring{Unfit: err.Error()}
	}
	for _, p := range *providers {
		_, keys := keysOf(p)
		for _, key := range keys {
			ring.Accepts = append(ring.Accepts, remote.Value(key.Name))
		}
	}
	ring.Uses = []string{ring.Accepts[0]}
	slices.Sort(ring.Accepts)
	return ring
}

// RotateEncryption takes an EncryptionConfiguration through a pass. The new key goes to the provider
// that writes. Once it is in the file, only its name is needed.
func RotateEncryption(file []byte, pass events.Pass, next EncryptionKey) ([]byte, error) {
	config, providers, err := readEncryption(file)
	if err != nil {
		return nil, err
	}
	kind, keys := keysOf((*providers)[0])
	isNext := func(key EncryptionKey) bool { return key.Name == next.Name }
	if !slices.ContainsFunc(keys, isNext) {
		keys = append(keys, next)
	}
	next = keys[slices.IndexFunc(keys, isNext)]
	switch {
	case next.Secret == "":
		return nil, errors.New("the host does not have the new key")
	case pass == events.PassIssue:
		keys = slices.Insert(slices.DeleteFunc(keys, isNext), 0, next)
	case pass == events.PassDrop:
		keys = []EncryptionKey{next}
		*providers = append((*providers)[:1], slices.DeleteFunc((*providers)[1:], func(p map[string]json.RawMessage) bool { return p["identity"] == nil })...)
	}
	if (*providers)[0][kind], err = json.Marshal(keyList{keys}); err != nil {
		return nil, err
	}
	return yaml.Marshal(config)
}
