package desired

// IBM names an existing cluster of IBM Cloud Kubernetes Service.
type IBM struct {
	// Cluster is its name or id.
	Cluster string `json:"cluster"`
	// ResourceGroup is the id of its resource group.
	ResourceGroup string `json:"resourceGroup,omitempty"`
	// EndpointType is how pawl reaches the cluster's API: private for its private service
	// endpoint, or vpe for its virtual private endpoint. Without it, pawl uses the cluster's default endpoint.
	EndpointType string `json:"endpointType,omitempty"`
}

func (*IBM) managed() bool    { return true }
func (*IBM) balancer() string { return "" }

func (i *IBM) validate(r *report, path string, _ *Cluster) {
	if i.Cluster == "" {
		r.add(path+".cluster", "is required: give the cluster's name or id")
	}
	if t := i.EndpointType; t != "" && t != "private" && t != "vpe" {
		r.add(path+".endpointType", "must be private or vpe: leave it out for the cluster's default endpoint")
	}
}
