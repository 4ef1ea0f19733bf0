package events

import "time"

// A ServiceCertificate is one that KubeOne signed with the cluster's CA for a Service in kube-system, such as a webhook's.
type ServiceCertificate struct {
	// Secret is the one that holds it.
	Secret  string    `json:"secret"`
	Expires time.Time `json:"expires,omitzero"`
	// Untrusted reports whether it cannot be read, or is from no CA that the cluster still has.
	Untrusted bool `json:"untrusted,omitempty"`
}

// Trouble says why it needs renewal, if it does within a span of now.
func (c ServiceCertificate) Trouble(now time.Time, within time.Duration) string {
	switch day := c.Expires.UTC().Format(time.DateOnly); {
	case c.Untrusted:
		return c.Secret + " is not from the cluster's CA"
	case c.Expires.Before(now):
		return c.Secret + " expired on " + day
	case c.Expires.Before(now.Add(within)):
		return c.Secret + " expires on " + day
	}
	return ""
}
