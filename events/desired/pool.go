package desired

import (
	"fmt"
	"slices"
)

const (
	// maxServers keeps all that a cloud says of a cluster within one event.
	maxServers = 1000
	// maxUserData is Hetzner's limit, which is the lowest.
	maxUserData   = 32 << 10
	maxBootVolume = 16 << 10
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
	// BootVolume is the size in GB of a volume that each server boots from, and that goes with it. It is for OpenStack.
	BootVolume int `json:"bootVolume,omitempty" jsonschema:"minimum=1,maximum=16384"`
	// FloatingIP gives each server one, which goes with it. It is for OpenStack.
	FloatingIP bool `json:"floatingIP,omitempty"`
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
		hosts[i] = c.PoolHost(p, i+1)
	}
	return hosts
}

// PoolHost returns the one of a number. Number 0 is the spare, which stands in while the others are replaced.
func (c *Cluster) PoolHost(p Pool, number int) Host {
	return Host{Name: fmt.Sprintf("%s-%s-%d", c.Cloud.OwnName(c.Name), p.Name, number), Group: p.Group, Labels: p.Labels, Taints: p.Taints}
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
		case len(c.PoolHost(p, maxServers).Name) > maxNodeName:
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
		if p.BootVolume < 0 || p.BootVolume > maxBootVolume {
			r.add(path+".bootVolume", "must be a size in GB from 1 to %d", maxBootVolume)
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
