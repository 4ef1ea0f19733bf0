package kube

import (
	"encoding/json"
	"slices"

	"sigs.k8s.io/yaml"

	"github.com/pawl/pawl/events"
)

// PawlKeyFile returns the EncryptionConfiguration that an API server's static pod
// names, if that is one of pawl's files.
func PawlKeyFile(pod []byte) string {
	if file := ReadPod(pod).Args.Get(EncryptionFlag); Within(file, FilesDir) {
		return file
	}
	return ""
}

// EncryptionFile returns where the host has an API server's EncryptionConfiguration, if it is given one.
func (p Program) EncryptionFile() string {
	if !p.Args.Has(EncryptionFlag) {
		return ""
	}
	return p.OnHost(p.Args.Get(EncryptionFlag))
}

// EncryptionOf returns what an API server does with Secrets under an
// EncryptionConfiguration. It is empty if the file is not one, or has no key for them.
func EncryptionOf(file []byte) events.Encryption {
	var config encryptionFile
	if yaml.Unmarshal(file, &config) != nil || config.Kind != "EncryptionConfiguration" {
		return ""
	}
	for _, r := range config.Resources {
		if !slices.ContainsFunc(r.Resources, coversSecrets) {
			continue
		}
		// The first entry that covers them decides, and its first provider writes.
		switch slices.IndexFunc(r.Providers, func(p map[string]json.RawMessage) bool { return p["identity"] == nil }) {
		case -1:
			return ""
		case 0:
			return events.Encrypting
		}
		return events.Decrypting
	}
	return ""
}

func coversSecrets(resource string) bool {
	return resource == "secrets" || resource == "*." || resource == "*.*"
}
