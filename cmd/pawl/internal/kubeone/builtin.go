package kubeone

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl/pawl/cmd/pawl/internal/pack"
	"github.com/pawl/pawl/cmd/pawl/internal/source"
)

const (
	canalFolder, ciliumFolder, weaveFolder = "cni-canal", "cni-cilium", "cni-weavenet"

	// copyAdvice is the way to have pawl keep one of KubeOne's own add-ons.
	copyAdvice = "to manage it, copy KubeOne's folder under addons.path and pin its images, as docs/kubeone.md shows"
)

// KubeOne does not apply a folder of such a name as it finds it. It takes it in
// place of its own, and only if the manifest has that plugin or provider.
var overridePattern = regexp.MustCompile(`^(cni-(canal|cilium|weavenet)|nodelocaldns(-cilium)?|` +
	`ccm-(aws|azure|digitalocean|equinixmetal|gcp|hetzner|openstack|packet|vsphere)|` +
	`csi-(aws-ebs|azuredisk|azurefile|digitalocean|external-snapshotter|gcp-compute-persistent|hetzner|kubevirt|nutanix|openstack-cinder|vmware-cloud-director|vsphere))$`)

var imagePattern = regexp.MustCompile(`\.InternalImages\.Get +"(\w+)"`)

// pinned reports whether the manifest pins an image of an add-on. That is the operator's
// word that pawl is to apply a folder which stands in for a part of KubeOne.
func (c *converter) pinned(folder string) bool {
	isImage := func(key string) bool { return strings.HasPrefix(key, pack.ImageParam) }
	return slices.ContainsFunc(c.in.Addons.Addons, func(a addon) bool {
		return a.Name == folder && !a.Delete && slices.ContainsFunc(slices.Collect(maps.Keys(a.Params)), isImage)
	})
}

// keeps reports whether pawl applies such a folder.
func (c *converter) keeps(folder string) bool {
	return c.pinned(folder) && c.folderText(folder) != ""
}

// folderText returns all of an add-on's manifests. One that cannot be read is reported when the add-on is packed.
func (c *converter) folderText(folder string) string {
	root := c.in.Addons.Path
	switch {
	case c.in.APIVersion == v1beta1 && c.in.Addons.Enable:
		root = cmp.Or(root, "addons")
	case c.in.APIVersion == v1beta1, root == "":
		return ""
	}
	dir := filepath.Join(c.locate(root), folder)
	entries, _ := os.ReadDir(dir)
	var all strings.Builder
	for _, entry := range entries {
		if !source.IsManifest(entry) {
			continue
		}
		if text, err := source.Parse(filepath.Join(dir, entry.Name()), nil, readText); err == nil {
			all.Write(text)
		}
	}
	return all.String()
}

// warnUnpinned says what would make pawl apply a folder.
func (c *converter) warnUnpinned(folder string) {
	var keys []string
	for _, match := range imagePattern.FindAllStringSubmatch(c.folderText(folder), -1) {
		keys = append(keys, pack.ImageParam+match[1])
	}
	slices.Sort(keys)
	advice := "rename the folder"
	if keys != nil {
		advice = "list it under addons.addons, with each image's whole name in the params " + strings.Join(slices.Compact(keys), ", ")
	}
	c.warn("addons.path", "%s stands in for a part of KubeOne, which pawl leaves as it is. To have pawl apply it, %s", folder, advice)
}

// pluginFolder returns the add-on that is the manifest's network plugin, if KubeOne has one for it.
func (c *converter) pluginFolder() string {
	switch in := c.in.ClusterNetwork.CNI; {
	case in.External != nil:
		return ""
	case in.Cilium != nil:
		return ciliumFolder
	case in.WeaveNet != nil:
		return weaveFolder
	}
	return canalFolder
}

// checkBuiltin refuses a copy that would not give the cluster what KubeOne gave it.
func (c *converter) checkBuiltin(folder string, params map[string]string) {
	_, named := params["IFACE"]
	_, matched := params["IFACE_REGEX"]
	provider, _ := c.provider()
	switch {
	case strings.HasPrefix(folder, "cni-") && folder != c.pluginFolder():
		c.fail("addons.addons", "%s is not the plugin of clusterNetwork.cni, and a cluster has one network plugin: remove it", folder)
	case folder == canalFolder && provider == "hetzner" && !named && !matched:
		c.fail("addons.addons", "%s needs the param IFACE_REGEX, since KubeOne's default on Hetzner differs by release: copy canal_iface_regex from the ConfigMap canal-config", folder)
	case strings.HasPrefix(folder, "csi-"), strings.HasPrefix(folder, "ccm-"):
		// KubeOne adds these volumes after it has rendered the files.
		ca, text := c.in.CertificateAuthority, c.folderText(folder)
		if c.in.CABundle+ca.Bundle+ca.File != "" && !strings.Contains(text, "ca-bundle") {
			c.fail("addons.addons", "%s would lose the CA bundle that KubeOne mounts in its pods: copy the ca-bundle volume, its mounts and SSL_CERT_FILE from the live objects into the files", folder)
		}
		if c.in.CloudProvider.SecretProviderClassName != "" && !strings.Contains(text, "secretProviderClass") {
			c.fail("addons.addons", "%s would lose the secrets-store volume that KubeOne mounts in its pods: copy it and its mounts from the live objects into the files", folder)
		}
	}
}

// configParams returns what an add-on's templates would read from KubeOne's manifest, and cannot from
// pawl's. As params they outlast pawl convert.
func (c *converter) configParams(folder string) map[string]string {
	params := map[string]string{}
	if c.in.Name != c.out.Name {
		params[pack.NameParam] = c.in.Name
	}
	if provider, _ := c.provider(); provider != cmp.Or(c.out.Cloud.Provider(), "none") {
		params[pack.ProviderParam] = provider
	}
	switch in := c.in.ClusterNetwork.CNI; {
	case folder == canalFolder:
		mtu := 1450
		if in.Canal != nil {
			mtu = cmp.Or(in.Canal.MTU, mtu)
		}
		params[pack.CanalMTUParam] = strconv.Itoa(mtu)
		if slices.ContainsFunc(c.in.ControlPlane.Hosts, func(h host) bool { return strings.EqualFold(h.OperatingSystem, "rhel") }) {
			params["iptablesBackend"] = "NFT"
		}
	case folder == ciliumFolder && in.Cilium != nil:
		options := map[string]bool{
			"kubeProxyReplacement": in.Cilium.KubeProxyReplacement == "strict", "enableHubble": in.Cilium.EnableHubble,
			"enableL2Announcements": in.Cilium.EnableL2Announcements, "enableGatewayAPI": in.Cilium.EnableGatewayAPI,
			"enableLocalRedirectPolicy": in.Cilium.EnableLocalRedirectPolicy,
		}
		maps.DeleteFunc(options, func(_ string, on bool) bool { return !on })
		params[pack.CiliumParam] = cmp.Or(strings.Join(slices.Sorted(maps.Keys(options)), ","), "none")
	}
	return params
}
