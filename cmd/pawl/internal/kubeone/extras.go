package kubeone

import (
	"cmp"
	"strings"
)

// extras reports what KubeOne runs in a cluster and pawl does not, whether the
// manifest asks for it or leaves it to a default.
func (c *converter) extras() {
	const kept = "keeps running where KubeOne installed it, but pawl neither installs nor upgrades it"
	var defaults []string
	extra := func(path, name string, on bool, advice string) {
		switch {
		case on && c.given(path):
			c.warn(path, "%s %s: %s", name, kept, advice)
		case on:
			defaults = append(defaults, name)
		}
	}
	f, current := c.in.Features, c.in.APIVersion == v1beta2
	provider, _ := c.provider()
	machines := provider != "none"
	if m := c.in.MachineController; m != nil {
		machines = m.Deploy
	}
	systems := machines && current
	if m := c.in.OperatingSystemManager; m != nil {
		systems = m.Deploy
	}
	const asAddon, asWorkers = copyAdvice, "pawl renews its webhook's certificate, and docs/machine-controller.md says what it does for workers"
	extra("features.metricsServer", "metrics-server", (f.MetricsServer == nil || f.MetricsServer.Enable) && !c.keeps("metrics-server"), "deploy/examples has it as an add-on")
	localDNS := f.NodeLocalDNS == nil && current || f.NodeLocalDNS != nil && f.NodeLocalDNS.Deploy
	extra("features.nodeLocalDNS", "node-local DNS", localDNS && !c.keeps("nodelocaldns"), asAddon)
	budget := cmp.Or(f.CoreDNS.DeployPodDisruptionBudget, &current)
	extra("features.coreDNS.deployPodDisruptionBudget", "CoreDNS's disruption budget", *budget && c.folderText("coredns-pdb") == "", "to manage it, copy KubeOne's coredns-pdb under addons.path")
	driverKept := c.keeps("csi-hetzner") || c.keeps("csi-openstack-cinder")
	extra("cloudProvider.disableBundledCSIDrivers", "the CSI driver", provider != "none" && !c.in.CloudProvider.DisableBundledCSIDrivers && !driverKept, asAddon)
	extra("machineController", "machine-controller", machines, asWorkers)
	extra("operatingSystemManager", "operating-system-manager", systems, asWorkers)
	if len(defaults) > 0 {
		c.warn("", "by default KubeOne adds %s. Each %s: see docs/kubeone.md", strings.Join(defaults, ", "), kept)
	}

	c.warnGiven("operatingSystemManager", leftAlone, "enableNonRootDeviceOwnership")
	if n := f.CoreDNS.Replicas; n != nil && *n != 2 {
		c.warn("features.coreDNS.replicas", "pawl does not scale CoreDNS: run kubectl -n kube-system scale deployment coredns --replicas %d", *n)
	}
	c.machineDeployments(provider)
}
