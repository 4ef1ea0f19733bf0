package desired

import "cmp"

// The defaults that messages may have to quote.
const (
	defaultPods     = "10.244.0.0/16"
	defaultServices = "10.96.0.0/12"
)

// Quote returns the value of a field for a message. Where that is the field's
// default it says so, since the reader may not find it in the manifest.
func (c *Cluster) Quote(path, value string) string {
	switch {
	case path == podsPath && value == defaultPods, path == servicesPath && value == defaultServices:
		return value + " (the default)"
	case path == "endpoint" && len(c.ControlPlane) > 0 && c.Endpoint.Host == c.firstAddress():
		return value + " (the first control plane's address, which is the default)"
	}
	return value
}

// firstAddress returns the address of the first control plane, which must exist.
func (c *Cluster) firstAddress() string {
	return cmp.Or(c.ControlPlane[0].PrivateAddress, c.ControlPlane[0].Address)
}

// isWritten reports whether the manifest has a line for the path.
func (r *report) isWritten(path string) bool { return r.lines[path] > 0 }

// ifDefault is what follows a value in a message, if the manifest does not set it.
func (r *report) ifDefault(path string) string {
	if r.isWritten(path) {
		return ""
	}
	return " (the default)"
}
