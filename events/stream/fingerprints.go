package stream

import "github.com/pawl/pawl/events"

// Fingerprints asks an executor for keyed digests of a cluster's secrets, so that
// a probe can compare them with what hosts have and need not hold them.
var Fingerprints = Question[FingerprintRequest, map[string]Fingerprint]{"fingerprints"}

// A FingerprintRequest is answered with a [Fingerprint] for each name in it.
type FingerprintRequest struct {
	Key   string   `json:"key"`
	Names []string `json:"names,omitempty"`
	// Encryption names an EncryptionConfiguration, which is compared by content and not by formatting.
	Encryption string `json:"encryption,omitempty"`
}

// A Fingerprint is a secret's HMAC under a request's key, or why there is none.
type Fingerprint struct {
	Digest string        `json:"digest,omitempty"`
	Fault  *events.Fault `json:"fault,omitempty"`
}
