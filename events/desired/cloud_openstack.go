package desired

// OpenStack is the parts of an OpenStack project that the cluster uses, each by name or id.
type OpenStack struct {
	// Cloud is the entry of clouds.yaml to use, in place of OS_CLOUD.
	Cloud string `json:"cloud,omitempty"`
	// Network is the network that servers join.
	Network string `json:"network,omitempty"`
	// SecurityGroups are applied to new servers.
	SecurityGroups []string `json:"securityGroups,omitempty"`
	// LoadBalancer stands in front of the API. pawl keeps the members of its pool current.
	LoadBalancer string `json:"loadBalancer,omitempty"`
	// KeyPair is installed on new servers.
	KeyPair string `json:"keyPair,omitempty"`
	// ExternalNetwork has the floating IPs and the router's gateway. By default it is the only one that the project sees.
	ExternalNetwork string `json:"externalNetwork,omitempty"`
	// BalancerProvider is Octavia's provider for new load balancers, such as amphora or ovn. By default it is the cloud's.
	BalancerProvider string `json:"balancerProvider,omitempty"`
	// Nameservers are those of a network that pawl creates. By default they are the cloud's.
	Nameservers []string `json:"nameservers,omitempty" jsonschema:"maxItems=5"`
}

func (*OpenStack) managed() bool      { return false }
func (o *OpenStack) balancer() string { return o.LoadBalancer }

func (o *OpenStack) validate(r *report, path string, c *Cluster) {
	create := c.Cloud.Create
	if create.check(r, c, o.Network != "", o.KeyPair != ""); len(c.Pools) > 0 && o.Network == "" && create == nil {
		r.add(path+".network", "pools need a network, or cloud.create")
	}
	if o.BalancerProvider != "" && !isDNSLabel(o.BalancerProvider) {
		r.add(path+".balancerProvider", "must be the name of one of Octavia's, such as amphora or ovn")
	}
	for i, address := range o.Nameservers {
		if _, isIP := parseIP(address); !isIP || create == nil || o.Network != "" {
			r.add(index(path+".nameservers", i), "must be an IP address, and is for a network that pawl creates")
		}
	}
}
