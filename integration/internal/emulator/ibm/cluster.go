package ibm

import "fmt"

// The replies to getCluster have the fields and nesting of those that IBM has published, among
// them many that pawl does not read. Their "state" is the whole cluster's, and not the master's.

const (
	created  = "2025-03-04T09:12:41+0000"
	modified = "2025-09-17T02:30:08+0000"
)

type commonCluster struct {
	ID            string     `json:"id"`
	Name          string     `json:"name"`
	Type          string     `json:"type"`
	State         string     `json:"state"`
	Region        string     `json:"region"`
	Location      string     `json:"location"`
	Group         string     `json:"resourceGroup"`
	GroupName     string     `json:"resourceGroupName"`
	Created       string     `json:"createdDate"`
	Version       string     `json:"masterKubeVersion"`
	Target        string     `json:"targetVersion"`
	EndOfSupport  string     `json:"versionEOS"`
	Workers       int        `json:"workerCount"`
	Zones         []string   `json:"workerZones"`
	MultiZone     bool       `json:"multiAzCapable"`
	Paid          bool       `json:"isPaid"`
	Addons        []struct{} `json:"addons"`
	EtcdPort      string     `json:"etcdPort"`
	PodSubnet     string     `json:"podSubnet"`
	ServiceSubnet string     `json:"serviceSubnet"`
}

type masterLifecycle struct {
	Modified       string `json:"modifiedDate"`
	Status         string `json:"masterStatus"`
	StatusModified string `json:"masterStatusModifiedDate"`
	Health         string `json:"masterHealth"`
	State          string `json:"masterState"`
}

type serviceEndpoints struct {
	Private    bool   `json:"privateServiceEndpointEnabled"`
	PrivateURL string `json:"privateServiceEndpointURL"`
	Public     bool   `json:"publicServiceEndpointEnabled"`
	PublicURL  string `json:"publicServiceEndpointURL"`
}

// A v1Cluster is how a classic cluster is described on request: flat, and with no provider.
type v1Cluster struct {
	commonCluster
	masterLifecycle
	serviceEndpoints
	DataCenter string `json:"dataCenter"`
	ServerURL  string `json:"serverURL"`
}

type v2Cluster struct {
	commonCluster
	Provider   string           `json:"provider"`
	DataCenter string           `json:"datacenter"`
	MasterURL  string           `json:"masterURL"`
	Lifecycle  masterLifecycle  `json:"lifecycle"`
	Endpoints  serviceEndpoints `json:"serviceEndpoints"`
}

func (c *Cloud) getCluster(in request) reply {
	defer c.advance(func(j *job) bool { return j.worker == nil })
	m, url := c.master, c.kube.server.URL
	common := commonCluster{
		ID: ClusterID, Name: ClusterName, Type: "kubernetes", State: "normal", Region: "eu-de", Location: "Frankfurt",
		Group: ResourceGroup, GroupName: "default", Created: created, Version: pendingRelease(m.runs, m.pending), Target: m.runs,
		Workers: c.spec.PerZone * c.spec.Zones, MultiZone: true, Paid: true, PodSubnet: "172.30.0.0/16", ServiceSubnet: "172.21.0.0/16",
	}
	for i := range c.spec.Zones {
		common.Zones = append(common.Zones, zoneName(i))
	}
	life := masterLifecycle{Modified: modified, Status: "Ready", StatusModified: modified, Health: m.health, State: m.state}
	if m.state != "deployed" {
		life.Status = fmt.Sprintf("The master is %s.", m.state)
	}
	endpoints := serviceEndpoints{Private: true, PrivateURL: url}
	if c.spec.Endpoint == "" {
		endpoints = serviceEndpoints{Public: true, PublicURL: url}
	}
	if c.spec.Classic && in.v1Compatible {
		return ok(v1Cluster{common, life, endpoints, "fra02", url})
	}
	return ok(v2Cluster{common, c.provider(), "fra02", url, life, endpoints})
}

func pendingRelease(runs, pending string) string {
	if pending == "" {
		return runs
	}
	return runs + " --> " + pending + " (pending)"
}
