package kubeone

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl/pawl/events/desired"
)

type clusterNetwork struct {
	IPFamily             string `key:"ipFamily"`
	PodSubnet            string `key:"podSubnet"`
	PodSubnetIPv6        string `key:"podSubnetIPv6"`
	ServiceSubnet        string `key:"serviceSubnet"`
	ServiceSubnetIPv6    string `key:"serviceSubnetIPv6"`
	NodeCIDRMaskSizeIPv4 int    `key:"nodeCIDRMaskSizeIPv4"`
	NodeCIDRMaskSizeIPv6 int    `key:"nodeCIDRMaskSizeIPv6"`
	ServiceDomainName    string `key:"serviceDomainName"`
	NodePortRange        string `key:"nodePortRange"`
	CNI                  struct {
		Canal *struct {
			MTU int `key:"mtu"`
		} `key:"canal"`
		Cilium *struct {
			KubeProxyReplacement      string `key:"kubeProxyReplacement"`
			EnableHubble              bool   `key:"enableHubble"`
			EnableL2Announcements     bool   `key:"enableL2Announcements"`
			EnableGatewayAPI          bool   `key:"enableGatewayAPI"`
			EnableLocalRedirectPolicy bool   `key:"enableLocalRedirectPolicy"`
		} `key:"cilium"`
		WeaveNet *struct {
			Encrypted bool `key:"encrypted"`
		} `key:"weaveNet"`
		External chosen `key:"external"`
	} `key:"cni"`
	KubeProxy struct {
		SkipInstallation bool   `key:"skipInstallation"`
		IPTables         chosen `key:"iptables"`
		IPVS             *ipvs  `key:"ipvs"`
	} `key:"kubeProxy"`
}

// ipvs has the names of KubeProxyConfiguration's fields.
type ipvs struct {
	Scheduler     string           `key:"scheduler" json:"scheduler,omitempty"`
	ExcludeCIDRs  []string         `key:"excludeCIDRs" json:"excludeCIDRs,omitempty"`
	StrictARP     bool             `key:"strictARP" json:"strictARP,omitempty"`
	TCPTimeout    desired.Duration `key:"tcpTimeout" json:"tcpTimeout,omitzero"`
	TCPFinTimeout desired.Duration `key:"tcpFinTimeout" json:"tcpFinTimeout,omitzero"`
	UDPTimeout    desired.Duration `key:"udpTimeout" json:"udpTimeout,omitzero"`
}

// The values of ipFamily, in lower case.
const (
	ipv4      = "ipv4"
	ipv6      = "ipv6"
	ipv4First = "ipv4+ipv6"
	ipv6First = "ipv6+ipv4"
)

func (c *converter) family() string {
	return cmp.Or(strings.ToLower(c.in.ClusterNetwork.IPFamily), ipv4)
}

func (c *converter) network() {
	in := c.in.ClusterNetwork
	if !slices.Contains([]string{ipv4, ipv6, ipv4First, ipv6First}, c.family()) {
		c.fail("clusterNetwork.ipFamily", "must be IPv4, IPv6, IPv4+IPv6 or IPv6+IPv4")
		c.in.ClusterNetwork.IPFamily = ""
	}
	const unused = "is not used with this ipFamily: remove it"
	var pods, services []string
	for family := range strings.SplitSeq(c.family(), "+") {
		mask := unless(in.NodeCIDRMaskSizeIPv4, 24)
		if family == ipv4 {
			pods, services = append(pods, cmp.Or(in.PodSubnet, "10.244.0.0/16")), append(services, cmp.Or(in.ServiceSubnet, "10.96.0.0/12"))
		} else {
			pods, services = append(pods, cmp.Or(in.PodSubnetIPv6, "fd01::/48")), append(services, cmp.Or(in.ServiceSubnetIPv6, "fd02::/120"))
			mask = unless(in.NodeCIDRMaskSizeIPv6, 64)
		}
		if mask != 0 {
			setFlag(&c.out.ControllerManager.ExtraArgs, "node-cidr-mask-size-"+family, strconv.Itoa(mask))
		}
	}
	switch c.family() {
	case ipv4:
		c.warnGiven("clusterNetwork", unused, "podSubnetIPv6", "serviceSubnetIPv6", "nodeCIDRMaskSizeIPv6")
	case ipv6:
		c.warnGiven("clusterNetwork", unused, "podSubnet", "serviceSubnet", "nodeCIDRMaskSizeIPv4")
	}
	c.out.Network = desired.Network{
		Pods:     strings.Join(pods, ","),
		Services: strings.Join(services, ","),
		Domain:   unless(in.ServiceDomainName, "cluster.local"),
		CNI:      c.plugin(),
	}
	setFlag(&c.out.APIServer.ExtraArgs, "service-node-port-range", unless(in.NodePortRange, "30000-32767"))
	c.kubeProxy()
}

func (c *converter) plugin() desired.CNI {
	const section = "clusterNetwork.cni"
	named := slices.DeleteFunc([]string{"canal", "cilium", "weaveNet", "external"}, func(name string) bool { return !c.given(child(section, name)) })
	if len(named) > 1 {
		c.fail(section, "names %s: a cluster has one network plugin", strings.Join(named, " and "))
	}
	if folder := c.pluginFolder(); folder != "" && c.keeps(folder) {
		return desired.External // its add-on is the plugin, and reads these options
	}
	c.warnGiven(section, "stays as KubeOne set it: change it in the plugin's own configuration", "canal.mtu", "weaveNet.encrypted",
		"cilium.kubeProxyReplacement", "cilium.enableHubble", "cilium.enableL2Announcements", "cilium.enableGatewayAPI", "cilium.enableLocalRedirectPolicy")
	switch in := c.in.ClusterNetwork.CNI; {
	case in.External != nil:
		return desired.External
	case in.Cilium != nil, in.WeaveNet != nil:
		c.warn(child(section, named[0]), "is read as cni: external. A cluster keeps the plugin that it has, and a new one needs it as an add-on: deploy/examples has Cilium and Calico")
		return desired.External
	case c.family() != ipv4:
		c.warn(section, "Canal with IPv6 is read as cni: external. A cluster keeps the plugin that it has, and a new one needs it as an add-on: deploy/examples has Cilium and Calico")
		return desired.External
	}
	c.warn(section, "Canal is read as cni: auto. A cluster keeps the plugin that it has, and a new one gets flannel, with kube-network-policies to enforce NetworkPolicy")
	return desired.Auto
}

func (c *converter) kubeProxy() {
	const section = "clusterNetwork.kubeProxy"
	switch in := c.in.ClusterNetwork.KubeProxy; {
	case in.SkipInstallation:
		c.out.KubeProxy = desired.Fields{"mode": encode("none")}
		c.warnGiven(section, "is not used with skipInstallation: remove it", "ipvs", "iptables")
	case in.IPVS != nil && in.IPTables != nil:
		c.fail(section, "names ipvs and iptables: kube-proxy has one mode")
	case in.IPVS != nil:
		c.out.KubeProxy = desired.Fields{"mode": encode("ipvs")}
		if settings := fieldsOf(in.IPVS); len(settings) > 0 {
			c.out.KubeProxy["ipvs"] = encode(settings)
		}
	case in.IPTables != nil:
		c.out.KubeProxy = desired.Fields{"mode": encode("iptables")}
	}
}
