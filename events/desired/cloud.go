package desired

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Cloud says where the cluster's machines are. It holds no credentials: each
// provider's service finds its own.
type Cloud struct {
	// ID tells this cluster's servers from those of every other. Pools need it, and it never changes.
	ID string `json:"id,omitempty" jsonschema:"minLength=8,maxLength=63"`
	// Controller says who runs the cloud controller manager: pawl installs it, one exists, or there is none.
	Controller CloudController `json:"controller,omitempty" jsonschema:"enum=none,enum=install,enum=existing,default=none"`
	// ControllerImage replaces the image of the controller that pawl installs.
	ControllerImage string `json:"controllerImage,omitempty"`
	// Create has pawl make the network, firewall, load balancer and key that the provider's section does not name.
	Create *Create `json:"create,omitempty"`
	// Hetzner is the settings of a Hetzner Cloud project.
	Hetzner *Hetzner `json:"hetzner,omitempty"`
	// OpenStack is the settings of an OpenStack project.
	OpenStack *OpenStack `json:"openstack,omitempty"`
	// IBM names a cluster of IBM Cloud Kubernetes Service.
	IBM *IBM `json:"ibm,omitempty"`
}

// CloudController names who runs the cloud controller manager.
type CloudController string

// The kinds of cloud controller. In a parsed manifest, none is empty.
const (
	noController       CloudController = "none"
	InstallController  CloudController = "install"
	ExistingController CloudController = "existing"
)

// A provider is one cloud's section of the manifest.
type provider interface {
	// managed reports whether the provider runs the nodes, and there is no SSH.
	managed() bool
	// balancer names the load balancer in front of the API, if there is one.
	balancer() string
	validate(r *report, path string, c *Cluster)
}

// providers returns the sections that are set, by key.
func (c Cloud) providers() map[string]provider {
	set := map[string]provider{}
	if c.Hetzner != nil {
		set["hetzner"] = c.Hetzner
	}
	if c.OpenStack != nil {
		set["openstack"] = c.OpenStack
	}
	if c.IBM != nil {
		set["ibm"] = c.IBM
	}
	return set
}

// Provider is the name of the service that speaks to this cloud, or empty for none.
func (c Cloud) Provider() string {
	for name := range c.providers() {
		return name
	}
	return ""
}

// Managed reports whether the provider runs the cluster, so that the manifest lists no hosts.
func (c Cloud) Managed() bool {
	p := c.providers()[c.Provider()]
	return p != nil && p.managed()
}

// HasBalancer reports whether the cloud has the API's load balancer, whose members pawl keeps.
func (c Cloud) HasBalancer() bool {
	p := c.providers()[c.Provider()]
	return p != nil && (p.balancer() != "" || c.Create.balances())
}

// External reports whether kubelets wait for a cloud controller manager.
func (c Cloud) External() bool {
	return c.Controller == InstallController || c.Controller == ExistingController
}

func (c *Cloud) normalise() {
	c.ID = strings.ToLower(c.ID)
	c.Controller = oneOf(c.Controller, noController, InstallController, ExistingController)
	if c.Controller == noController {
		c.Controller = ""
	}
}

var imagePattern = regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9._/:@-]*$`)

func (c *Cluster) checkCloud(r *report) {
	cloud := c.Cloud
	providers := cloud.providers()
	switch names := slices.Sorted(maps.Keys(providers)); {
	case len(names) > 1:
		r.add("cloud", "names %s: a cluster is in one cloud", strings.Join(names, " and "))
		return
	case len(names) == 1:
		providers[names[0]].validate(r, "cloud."+names[0], c)
	case cloud != Cloud{} || len(c.Pools) > 0:
		r.add("cloud", "needs a provider's section, such as hetzner: {}")
	}
	if cloud.Controller != "" && !cloud.External() {
		r.add("cloud.controller", "must be none, install or existing")
	}
	if cloud.ControllerImage != "" && (cloud.Controller != InstallController || !imagePattern.MatchString(cloud.ControllerImage)) {
		r.add("cloud.controllerImage", "must name an image, and goes with controller: install")
	}
	needsID, validID := cloud.ID != "" || len(c.Pools) > 0 || cloud.Create != nil, len(cloud.ID) >= 8 && isDNSLabel(cloud.ID)
	if needsID && !validID {
		r.add("cloud.id", "must be 8 to 63 letters, digits and dashes that no other cluster has: run uuidgen, and keep the result for good")
	}
	for path, h := range c.eachHost {
		switch {
		case len(providers) == 0 && (h.Server != "" || h.OutsideCloud):
			r.add(path, "server and outsideCloud need a cloud section")
		case h.Server != "" && h.OutsideCloud:
			r.add(path+".server", "a host outside the cloud has no server there")
		}
	}
	if n := c.size(); len(providers) > 0 && n > maxServers {
		r.add("cloud", "%d hosts in all: the limit in a cloud is %d", n, maxServers)
	}
}

// checkManaged refuses what pawl could not honour on a cluster that it has no
// SSH to. It compares with a bare manifest, so that no new section is missed.
func (c *Cluster) checkManaged(r *report) {
	bare := Cluster{Name: c.Name, Labels: c.Labels, Kubernetes: c.Kubernetes, History: c.History}
	bare.Cloud = c.Cloud
	bare.Cloud.ID, bare.Cloud.Controller, bare.Cloud.Create = "", "", nil
	bare.Rollout = Rollout{MaxUnavailable: c.Rollout.MaxUnavailable, DrainTimeout: c.Rollout.DrainTimeout, DeleteEmptyDirData: c.Rollout.DeleteEmptyDirData}
	bare.Rollout.Windows, bare.Rollout.TimeZone = c.Rollout.Windows, c.Rollout.TimeZone
	bare.setDefaults()
	told := map[string]bool{}
	for _, change := range Compare("", marshal(bare), marshal(c)) {
		key, rest, _ := strings.Cut(change.Path, ".")
		if key == "rollout" || key == "cloud" {
			rest, _, _ = strings.Cut(rest, ".")
			key = child(key, rest)
		}
		key, _, _ = strings.Cut(key, "[")
		if !told[key] {
			told[key] = true
			r.add(key, "does not apply to a cluster that %s runs: remove it", c.Cloud.Provider())
		}
	}
}
