package desired

// Sections returns what a manifest says of the programs on its hosts, and nothing
// else. Control planes keep a copy, since it cannot be told from their files alone.
func (c Cluster) Sections() Cluster { return Cluster{}.WithSections(c) }

// WithSections returns c with the [Cluster.Sections] of another manifest.
func (c Cluster) WithSections(from Cluster) Cluster {
	c.Endpoint.AlternativeNames = from.Endpoint.AlternativeNames
	c.APIServer, c.ControllerManager, c.Scheduler, c.Etcd = from.APIServer, from.ControllerManager, from.Scheduler, from.Etcd
	c.FeatureGates, c.OIDC, c.Audit, c.Encryption, c.TrustedCAs = from.FeatureGates, from.OIDC, from.Audit, from.Encryption, from.TrustedCAs
	c.Kubelet, c.KubeProxy, c.StaticPods, c.Kubeadm = from.Kubelet, from.KubeProxy, from.StaticPods, from.Kubeadm
	c.Containerd, c.Proxy, c.Mirrors = from.Containerd, from.Proxy, from.Mirrors
	return c
}
