package ibm

import (
	"strings"

	"github.com/pawl/pawl/events/desired"
)

// A release is a version as IBM writes it: "1.34.3_1550", and during an update
// "1.33.4_1540 --> 1.34.3_1550 (pending)".
type release string

func (r release) pending() bool {
	return strings.Contains(string(r), "pending") || strings.Contains(string(r), "-->")
}

// running is the build in use, or empty if only the one to come is named.
func (r release) running() string {
	from, _, _ := strings.Cut(string(r), "-->")
	if release(from).pending() {
		return ""
	}
	return strings.TrimSpace(from)
}

// version returns the Kubernetes version of the running build, or zero if it is unknown.
func (r release) version() desired.Version {
	text, _, _ := strings.Cut(r.running(), "_")
	v, _ := desired.ParseVersion(text)
	return v
}
