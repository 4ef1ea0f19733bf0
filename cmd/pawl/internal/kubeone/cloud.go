package kubeone

import (
	"maps"
	"slices"
	"strings"

	"github.com/pawl/pawl/events/desired"
)

type cloudProvider struct {
	External                 bool   `key:"external"`
	CloudConfig              string `key:"cloudConfig"`
	CSIConfig                string `key:"csiConfig"`
	DisableBundledCSIDrivers bool   `key:"disableBundledCSIDrivers"`
	SecretProviderClassName  string `key:"secretProviderClassName"`

	Hetzner *struct {
		NetworkID    string `key:"networkID"`
		ControlPlane object `key:"controlPlane"`
	} `key:"hetzner"`
	OpenStack *struct {
		ControlPlane object `key:"controlPlane"`
	} `key:"openstack"`
	KubeVirt *struct {
		InfraNamespace       string `key:"infraNamespace"`
		ZoneAndRegionEnabled bool   `key:"zoneAndRegionEnabled"`
		LoadBalancerEnabled  bool   `key:"loadBalancerEnabled"`
		ControlPlane         object `key:"controlPlane"`
	} `key:"kubevirt"`
	CloudDirector *struct {
		VApp           string `key:"vApp"`
		StorageProfile string `key:"storageProfile"`
	} `key:"vmwareCloudDirector"`
	None         chosen `key:"none"`
	AWS          chosen `key:"aws"`
	Azure        chosen `key:"azure"`
	DigitalOcean chosen `key:"digitalocean"`
	EquinixMetal chosen `key:"equinixmetal"`
	GCE          chosen `key:"gce"`
	Nutanix      chosen `key:"nutanix"`
	Packet       chosen `key:"packet"`
	VSphere      chosen `key:"vsphere"`

	// These two come from Terraform.
	name, network string
}

var providers = []string{
	"aws", "azure", "digitalocean", "equinixmetal", "gce", "hetzner", "kubevirt",
	"none", "nutanix", "openstack", "packet", "vmwareCloudDirector", "vsphere",
}

const leftAlone = "is for KubeOne's cloud controller, storage drivers or workers, which pawl leaves as they are: make changes with kubectl"

// provider returns the provider's name, and where it was given.
func (c *converter) provider() (name, path string) {
	named := map[string]string{}
	if name := c.in.CloudProvider.name; name != "" {
		named[name] = planesOutput + ".cloud_provider"
	}
	for _, name := range providers {
		if path := child("cloudProvider", name); c.given(path) {
			named[name] = path
		}
	}
	names := slices.Sorted(maps.Keys(named))
	if len(names) == 0 {
		return "none", "cloudProvider"
	} else if len(names) > 1 {
		c.fail("cloudProvider", "names %s: a cluster has one provider", strings.Join(names, " and "))
	}
	return names[0], named[names[0]]
}

func (c *converter) cloud() {
	in := c.in.CloudProvider
	name, path := c.provider()
	externalByDefault := c.in.APIVersion == v1beta2 && name != "none" && name != "vmwareCloudDirector"
	external := in.External || externalByDefault
	switch name {
	case "hetzner":
		c.out.Cloud.Hetzner = &desired.Hetzner{Network: in.network}
		if in.Hetzner != nil {
			c.out.Cloud.Hetzner.Network = c.prefer(planesOutput+".network_id", in.network, path+".networkID", in.Hetzner.NetworkID)
		}
	case "openstack":
		c.out.Cloud.OpenStack = &desired.OpenStack{}
	}
	if in.network != "" && name != "hetzner" {
		c.warn(planesOutput+".network_id", "is used only with Hetzner: remove it")
	}

	const externalFlag = "put KUBELET_EXTRA_ARGS=--cloud-provider=external in a new host's /etc/default/kubelet before it joins"
	switch served := c.out.Cloud.Provider() != ""; {
	case served && external:
		c.out.Cloud.Controller = desired.ExistingController
		c.warn(path, "is read as cloud.controller: existing, so that no second cloud controller is put over KubeOne's. A new cluster has none: pass --cloud-controller install, or supply one as an add-on")
	case served:
		c.warn(path, "has no cloud controller, since cloudProvider.external is not true")
	case name == "none" && external:
		c.warn("cloudProvider.external", "pawl sets the kubelet's flag only in a cloud that it has a service for: %s", externalFlag)
	case external:
		c.warn(path, "pawl has no service for %s, and works with the hosts as given. KubeOne's cloud controller keeps running, and a new cluster needs one as an add-on; %s", name, externalFlag)
	case name != "none":
		c.warn(path, "pawl has no service for %s, and works with the hosts as given. If a cloud controller runs, %s", name, externalFlag)
	}

	c.warnGiven("cloudProvider", leftAlone, "cloudConfig", "csiConfig", "secretProviderClassName",
		"kubevirt.infraNamespace", "kubevirt.zoneAndRegionEnabled", "kubevirt.loadBalancerEnabled",
		"vmwareCloudDirector.vApp", "vmwareCloudDirector.storageProfile")
	c.warnGiven("cloudProvider", "pawl creates no load balancer: give an existing one's address as apiEndpoint.host",
		"hetzner.controlPlane", "openstack.controlPlane", "kubevirt.controlPlane")
}
