package desired

// Applied returns what control planes keep of a manifest that has been applied, since it cannot be told from their
// files alone. That is all but its hosts, which the cluster shows itself, and how one operator reaches them.
func (c Cluster) Applied() Cluster {
	c.ControlPlane, c.Workers, c.SSH, c.Endpoint.Host = nil, nil, SSH{}, ""
	return c
}

// WithSections returns c with what another manifest says of the programs on its hosts, and of access to them.
func (c Cluster) WithSections(from Cluster) Cluster {
	c.Endpoint.AlternativeNames = from.Endpoint.AlternativeNames
	c.APIServer, c.ControllerManager, c.Scheduler, c.Etcd = from.APIServer, from.ControllerManager, from.Scheduler, from.Etcd
	c.FeatureGates, c.OIDC, c.Audit, c.Encryption, c.TrustedCAs = from.FeatureGates, from.OIDC, from.Audit, from.Encryption, from.TrustedCAs
	c.Kubelet, c.KubeProxy, c.StaticPods, c.Kubeadm = from.Kubelet, from.KubeProxy, from.StaticPods, from.Kubeadm
	c.Containerd, c.Proxy, c.Mirrors, c.Access = from.Containerd, from.Proxy, from.Mirrors, from.Access
	c.Groups, c.Setup, c.Endpoint.Virtual = from.Groups, from.Setup, from.Endpoint.Virtual
	return c
}
