package pack

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl/pawl/events/desired"
)

// These params give KubeOne's templates what a pawl manifest has no field for.
const (
	// ImageParam, and then the name that a template asks .InternalImages for, holds an image's whole name.
	ImageParam = "image."
	// ConfigParam starts those that stand for a field of .Config. They are not in .Params.
	ConfigParam = "kubeone."

	NameParam     = ConfigParam + "name"
	ProviderParam = ConfigParam + "provider"
	CanalMTUParam = ConfigParam + "canalMTU"
	// CiliumParam lists, with commas between, the options of Cilium that are on.
	CiliumParam = ConfigParam + "cilium"
)

// pinnedImages is .InternalImages. pawl has no list of its own, so updating pawl never moves an add-on.
type pinnedImages struct {
	params map[string]string
	// missing are the params that were asked for in vain. They are gathered so that one message names them all.
	missing []string
}

// Get returns a pinned image.
func (p *pinnedImages) Get(name string) string {
	key := ImageParam + name
	if p.params[key] == "" && !slices.Contains(p.missing, key) {
		p.missing = append(p.missing, key)
	}
	return cmp.Or(p.params[key], "unpinned")
}

func (p *pinnedImages) err() error {
	if len(p.missing) == 0 {
		return nil
	}
	return fmt.Errorf("its files take images from .InternalImages, and pawl chooses none: give each image's whole name in the add-on's params, as %s; or write it into the files",
		strings.Join(slices.Sorted(slices.Values(p.missing)), ", "))
}

type cloudProvider struct{ CloudProviderName string }

// hasCSIDriver reports whether KubeOne has a storage driver for the provider.
func (p cloudProvider) hasCSIDriver() bool {
	return !slices.Contains([]string{"none", "equinixmetal", "packet"}, p.CloudProviderName)
}

// networkPlugin has methods so that it can fail: a guess would change a live network.
type networkPlugin struct{ params map[string]string }

type canal struct{ MTU int }

// Canal returns that plugin's options.
func (p networkPlugin) Canal() (canal, error) {
	mtu, err := strconv.Atoi(p.params[CanalMTUParam])
	if err != nil || mtu < 0 {
		return canal{}, fmt.Errorf("set the param %s to a number, which in a running cluster is veth_mtu in the ConfigMap canal-config", CanalMTUParam)
	}
	return canal{mtu}, nil
}

type cilium struct {
	KubeProxyReplacement, EnableHubble, EnableL2Announcements, EnableGatewayAPI, EnableLocalRedirectPolicy bool
}

// Cilium returns that plugin's options.
func (p networkPlugin) Cilium() (c cilium, _ error) {
	options := map[string]*bool{
		"kubeProxyReplacement": &c.KubeProxyReplacement, "enableHubble": &c.EnableHubble, "enableL2Announcements": &c.EnableL2Announcements,
		"enableGatewayAPI": &c.EnableGatewayAPI, "enableLocalRedirectPolicy": &c.EnableLocalRedirectPolicy,
	}
	for name := range strings.SplitSeq(p.params[CiliumParam], ",") {
		if option := options[strings.TrimSpace(name)]; option != nil {
			*option = true
		} else if name != "none" {
			return c, fmt.Errorf("set the param %s to none, or to the options that are on, with commas between: "+
				"kubeProxyReplacement, enableHubble, enableL2Announcements, enableGatewayAPI, enableLocalRedirectPolicy", CiliumParam)
		}
	}
	return c, nil
}

// nodeMask returns the size of a node's part of the pod range, for ipv4 or ipv6.
func nodeMask(c *desired.Cluster, family string, usual int) int {
	flags := c.ControllerManager.ExtraArgs
	size, _ := strconv.Atoi(cmp.Or(flags["node-cidr-mask-size-"+family], flags["node-cidr-mask-size"]))
	return cmp.Or(size, usual)
}

type resources struct{ NodeLocalDNSVirtualIP, CiliumNodeLocalDNSVirtualIP string }

func resourcesOf(c *desired.Cluster) resources {
	// KubeOne has every kubelet send its pods to this address.
	const local = "169.254.20.10"
	// kubeadm gives the DNS Service the tenth address of the first range.
	first, _, _ := strings.Cut(c.Network.Services, ",")
	services, _ := netip.ParsePrefix(strings.TrimSpace(first)) // the manifest is valid
	dns := services.Masked().Addr()
	for range 10 {
		dns = dns.Next()
	}
	return resources{local, local + "," + dns.String()}
}
