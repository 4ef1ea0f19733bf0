package desired

import (
	"fmt"
	"slices"
)

// Warnings returns what is allowed in c but probably not meant.
func (c *Cluster) Warnings() []string {
	var warnings []string
	warn := func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) }

	n := c.planes()
	if n > 1 && c.endpointIsControlPlane() && !c.Endpoint.SingleHost {
		warn("the endpoint %s is one of %d control planes, so the API is lost with that host, and a new cluster is refused: "+
			"set endpoint.host to a load balancer, or accept that with endpoint.singleHost: true", c.Endpoint.Host, n)
	}
	if n > 0 && n%2 == 0 {
		warn("%d control planes survive no more failures than %d: etcd wants an odd number", n, n-1)
	}
	takesPods := func(h Host) bool { return !slices.ContainsFunc(h.Taints, Taint.keepsPodsOff) }
	if n > 0 && c.size() == len(c.ControlPlane) && !slices.ContainsFunc(c.ControlPlane, takesPods) {
		warn("there are no workers and every control plane is tainted, so ordinary pods cannot run: add a worker, or set taints: [] on a control plane")
	}
	if newestMinor := NewestRelease().Version.Minor; c.Kubernetes.Minor > newestMinor {
		warn("Kubernetes %s is newer than 1.%d, the newest that this pawl knows", c.Kubernetes, newestMinor)
	}
	return warnings
}
