package events

import (
	"time"

	"github.com/pawl/pawl/events/desired"
)

// AccessRequest asks for a personal credential. Without a Request it asks only how to reach the API, for a login by OIDC.
type AccessRequest struct {
	// Request is a certificate request in PEM. Its subject has the user as common name, each group as an organization, and nothing else.
	Request string           `json:"request,omitempty"`
	TTL     desired.Duration `json:"ttl,omitzero"`
	Actor   Actor            `json:"actor,omitzero"`
	// Manifest is for a state folder. A served controller goes by the manifest in force.
	Manifest string `json:"manifest,omitempty"`
}

// Access is all that a kubeconfig needs but the user's key.
type Access struct {
	// Server is the API's URL. CA and Certificate are PEM.
	Server      string        `json:"server"`
	CA          string        `json:"ca"`
	Certificate string        `json:"certificate,omitempty"`
	OIDC        *desired.OIDC `json:"oidc,omitempty"`
}

// SignRequest asks a probe to have the cluster sign what a controller has allowed.
type SignRequest struct {
	Via     ProbeRequested   `json:"via"`
	Request string           `json:"request,omitempty"`
	TTL     desired.Duration `json:"ttl,omitzero"`
}

// CredentialIssued records a credential before it is handed out.
type CredentialIssued struct {
	// Admin reports whether it is the administrator's, which all who get it share.
	Admin   bool      `json:"admin,omitempty"`
	User    string    `json:"user"`
	Groups  []string  `json:"groups,omitempty"`
	Expires time.Time `json:"expires"`
	// Fingerprint is the certificate's SHA-256, by which the API's audit log knows it.
	Fingerprint string `json:"fingerprint"`
	Actor       Actor  `json:"actor,omitzero"`
}

// Type implements [Data].
func (CredentialIssued) Type() Type { return "pawl.credential.issued.v1" }
