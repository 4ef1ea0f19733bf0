package desired

import (
	"crypto/sha256"
	"fmt"
	"slices"
)

const (
	// maxServers keeps all that a cloud says of a cluster within one event.
	maxServers = 1000
	// maxUserData is Hetzner's limit, which is the lowest.
	maxUserData = 32 << 10
)

// Pool is a number of like servers that a cloud service creates.
type Pool struct {
	// Name is part of each server's name. It is a DNS label.
	Name string `json:"name"`
	// ControlPlane makes the servers control planes. They are workers otherwise.
	ControlPlane bool `json:"controlPlane,omitempty"`
	// Count is how many servers there should be.
	Count int `json:"count" jsonschema:"minimum=0" decode:"zero"`
	// Type is the server type or flavour, by name or id.
	Type string `json:"type"`
	// Image is the operating system's image, by name or id.
	Image string `json:"image"`
	// Zones are the locations or availability zones, which the servers take in turn.
	Zones []string `json:"zones,omitempty"`
	// UserData is given to cloud-init. Any pod on the server may be able to read it from the metadata service.
	UserData string `json:"userData,omitempty" decode:"multiline"`
	// Group names the entry of groups whose settings its servers take.
	Group string `json:"group,omitempty"`
	// Labels are set on each Node.
	Labels map[string]string `json:"labels,omitempty"`
	// Taints are set on each Node. A control plane has the usual taint unless a list, even an empty one, is given.
	Taints []Taint `json:"taints,omitzero"`
}

// PoolHosts returns the hosts that a pool stands for. They have the names of
// their servers, and no addresses yet.
func (c *Cluster) PoolHosts(p Pool) []Host {
	hosts := make([]Host, p.Count)
	for i := range hosts {
		hosts[i] = Host{Name: c.serverName(p, i+1), Group: p.Group, Labels: p.Labels, Taints: p.Taints}
	}
	return hosts
}

// serverName includes part of the id, so that clusters of one name can share a project.
func (c *Cluster) serverName(p Pool, number int) string {
	return fmt.Sprintf("%s-%.2x-%s-%d", c.Name, sha256.Sum256([]byte(c.Cloud.ID)), p.Name, number)
}

// size counts the hosts, listed or pooled.
func (c *Cluster) size() int {
	n := len(c.ControlPlane) + len(c.Workers)
	for _, p := range c.Pools {
		n += min(max(p.Count, 0), maxHosts)
	}
	return n
}

// planes counts the control planes, listed or pooled.
func (c *Cluster) planes() int {
	n := len(c.ControlPlane)
	for _, p := range c.Pools {
		if p.ControlPlane {
			n += min(max(p.Count, 0), maxHosts)
		}
	}
	return n
}

func (c *Cluster) checkPools(r *report) {
	for i, p := range c.Pools {
		path := index("pools", i)
		checkDNSLabel(r, path+".name", p.Name)
		switch {
		case r.full():
			return
		case slices.ContainsFunc(c.Pools[:i], func(other Pool) bool { return other.Name == p.Name }):
			r.add(path+".name", "another pool has the same name")
		case len(c.serverName(p, maxServers)) > maxNodeName:
			r.add(path+".name", "with the cluster's name, it makes the servers' names longer than %d characters", maxNodeName)
		}
		if _, given := r.lines[path+".count"]; !given || p.Count < 0 || p.Count > maxServers {
			r.add(path+".count", "must be a number from 0 to %d", maxServers)
		}
		if p.Type == "" {
			r.add(path+".type", "is required: name a server type or flavour")
		}
		if p.Image == "" {
			r.add(path+".image", "is required: name an image of Debian, Ubuntu or the RHEL family")
		}
		if slices.Contains(p.Zones, "") {
			r.add(path+".zones", "has an empty entry")
		}
		if len(p.UserData) > maxUserData {
			r.add(path+".userData", "is larger than %d KiB", maxUserData>>10)
		}
		checkLabels(r, path+".labels", p.Labels)
		checkTaints(r, path+".taints", p.Taints)
	}
	hasEndpoint := c.Endpoint.Host != "" || len(c.ControlPlane) > 0 || c.Cloud.HasBalancer()
	if c.planes() > 1 && !hasEndpoint {
		r.add("endpoint", "several control planes need one: name the cloud's loadBalancer, or set endpoint.host")
	}
}
