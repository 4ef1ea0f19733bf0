package desired

// The static pod that keeps a virtual endpoint's address on one control plane.
const (
	VirtualPod   = "kube-vip"
	VirtualImage = "ghcr.io/kube-vip/kube-vip:v1.2.3"
)

func (c *Cluster) checkVirtual(r *report) {
	switch ip, isIP := parseIP(c.Endpoint.Host); {
	case !c.Endpoint.Virtual:
	case !isIP || !ip.IsGlobalUnicast() || c.endpointIsControlPlane():
		r.add("endpoint.host", "must be a free IP address on the control planes' network, since the endpoint is virtual; give its DNS names in alternativeNames")
	case c.Endpoint.Port != apiServerPort:
		r.add("endpoint.port", "must be %d, since a virtual address leads straight to an API server", apiServerPort)
	case c.Cloud.HasBalancer():
		r.add("endpoint.virtual", "cannot go with the cloud's loadBalancer: remove one of them")
	case c.StaticPods[VirtualPod] != nil:
		r.add("staticPods."+VirtualPod, "is pawl's own, since the endpoint is virtual: remove one of them")
	}
}
