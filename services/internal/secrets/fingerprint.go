package secrets

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/stream"
	"github.com/pawl/pawl/services/internal/kube"
)

// Digest is a secret's HMAC. It is compared, and never logged.
func Digest(key, secret string) string {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(secret))
	return hex.EncodeToString(mac.Sum(nil))
}

// Fingerprints answers [stream.Fingerprints].
func (s Store) Fingerprints(ask stream.FingerprintRequest) map[string]stream.Fingerprint {
	prints := map[string]stream.Fingerprint{}
	take := func(name string, read func(string) (string, error)) {
		secret, err := read(name)
		prints[name] = stream.Fingerprint{Digest: Digest(ask.Key, secret)}
		if fault, failed := errors.AsType[*events.Fault](err); failed {
			prints[name] = stream.Fingerprint{Fault: fault}
		}
	}
	for _, name := range ask.Names {
		take(name, s.Require)
	}
	if ask.Encryption != "" {
		take(ask.Encryption, s.encryption)
	}
	return prints
}

// encryption returns an EncryptionConfiguration as [kube.CanonicalEncryption] spells it.
func (s Store) encryption(name string) (string, error) {
	text, err := s.Require(name)
	if err == nil && kube.EncryptionOf([]byte(text)) != events.Encrypting {
		err = &events.Fault{
			Kind:    events.Permanent,
			Message: "the secret " + name + " does not hold an EncryptionConfiguration that encrypts Secrets",
			Fix:     "make it one, whose first provider for secrets is not identity",
		}
	}
	return kube.CanonicalEncryption([]byte(text)), err
}

// stampMark separates a digest of settings from the stamp of their secrets.
const stampMark = "+"

// Stamp returns what to record, on a host or in the cluster, for a part whose
// settings have a digest and name some secrets. The prints' key is that digest.
// It returns false if one of them is unknown.
func Stamp(digest string, names []string, prints map[string]stream.Fingerprint) (string, bool) {
	var all string
	for _, name := range names {
		if prints[name].Digest == "" {
			return "", false
		}
		all += prints[name].Digest
	}
	return digest + stampMark + Digest(digest, all)[:16], true
}

// Unstamp returns the digest in a record, which is all of it that may be logged.
func Unstamp(recorded string) string {
	digest, _, _ := strings.Cut(recorded, stampMark)
	return digest
}
