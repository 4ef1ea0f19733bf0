package kubeone

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/pawl/pawl/events/desired"
)

type host struct {
	PublicAddress         string            `key:"publicAddress"`
	PrivateAddress        string            `key:"privateAddress"`
	IPv6Addresses         []string          `key:"ipv6Addresses"`
	Hostname              string            `key:"hostname"`
	IsLeader              bool              `key:"isLeader"`
	OperatingSystem       string            `key:"operatingSystem"`
	SSHPort               int               `key:"sshPort"`
	SSHUsername           string            `key:"sshUsername"`
	SSHPrivateKeyFile     string            `key:"sshPrivateKeyFile"`
	SSHCertFile           string            `key:"sshCertFile"`
	SSHAgentSocket        string            `key:"sshAgentSocket"`
	SSHHostPublicKey      string            `key:"sshHostPublicKey"`
	Bastion               string            `key:"bastion"`
	BastionPort           int               `key:"bastionPort"`
	BastionUser           string            `key:"bastionUser"`
	BastionHostPublicKey  string            `key:"bastionHostPublicKey"`
	BastionPrivateKeyFile string            `key:"bastionPrivateKeyFile"`
	Taints                []taint           `key:"taints"`
	Labels                map[string]string `key:"labels"`
	Annotations           map[string]string `key:"annotations"`
	Kubelet               kubeletLimits     `key:"kubelet"`

	// group is one of pawl's, which only Terraform's output can name.
	group string
	// path is where it was written: its entry in the manifest, or its group in Terraform's output.
	path      string
	generated bool
}

type taint struct {
	Key    string `key:"key"`
	Value  string `key:"value"`
	Effect string `key:"effect"`
}

func (h host) address() string { return cmp.Or(h.PublicAddress, h.PrivateAddress) }

// field returns the path of one of the host's keys, as its source spells it.
func (h host) field(key string) string {
	if h.generated {
		key = cmp.Or(terraformKeys[key], key)
	}
	return child(h.path, key)
}

func (c *converter) allHosts() []host {
	return slices.Concat(c.in.ControlPlane.Hosts, c.in.StaticWorkers.Hosts)
}

func (c *converter) hosts() {
	planes := c.in.ControlPlane.Hosts
	place(planes, "controlPlane.hosts")
	place(c.in.StaticWorkers.Hosts, "staticWorkers.hosts")

	c.out.Endpoint = desired.Endpoint{Host: c.in.APIEndpoint.Host, Port: c.in.APIEndpoint.Port, AlternativeNames: c.in.APIEndpoint.AlternativeNames}
	if len(planes) > 0 {
		// pawl's own default would be the private address.
		c.out.Endpoint.Host = cmp.Or(c.out.Endpoint.Host, planes[0].address())
	}
	c.leaderFirst(planes)
	for _, h := range planes {
		c.out.ControlPlane = append(c.out.ControlPlane, c.host(h, index("controlPlane", len(c.out.ControlPlane))))
	}
	for _, h := range c.in.StaticWorkers.Hosts {
		if h.IsLeader {
			c.warn(h.field("isLeader"), "means nothing on a worker: remove it")
		}
		if len(h.Taints) == 0 {
			h.Taints = nil
		}
		c.out.Workers = append(c.out.Workers, c.host(h, index("workers", len(c.out.Workers))))
	}
	if len(c.in.ControlPlane.NodeSets) > 0 {
		c.fail("controlPlane.nodeSets", "pawl does not take over the servers that KubeOne created: list them under controlPlane.hosts. For new ones, see pools in docs/cloud-servers.md")
	}
	c.sshAgent()
}

func place(hosts []host, list string) {
	for i := range hosts {
		hosts[i].path = cmp.Or(hosts[i].path, index(list, i))
	}
}

// leaderFirst reorders the control planes, since pawl founds a cluster on the first.
func (c *converter) leaderFirst(planes []host) {
	isLeader := func(h host) bool { return h.IsLeader }
	i := slices.IndexFunc(planes, isLeader)
	if i < 0 {
		return
	}
	if j := slices.IndexFunc(planes[i+1:], isLeader); j >= 0 {
		c.fail(planes[i+1+j].field("isLeader"), "only one host can be the leader")
	}
	leader := planes[i]
	copy(planes[1:i+1], planes[:i])
	planes[0] = leader
}

// hostKeys maps a host's keys in pawl/v1 to KubeOne's.
var hostKeys = map[string]string{
	"address": "publicAddress", "privateAddress": "privateAddress", "secondAddress": "ipv6Addresses", "name": "hostname",
	"labels": "labels", "annotations": "annotations", "taints": "taints",
	"ssh.user": "sshUsername", "ssh.port": "sshPort", "ssh.keyFile": "sshPrivateKeyFile",
	"ssh.certificateFile": "sshCertFile", "ssh.hostKey": "sshHostPublicKey",
	"ssh.bastion.address": "bastion", "ssh.bastion.user": "bastionUser", "ssh.bastion.port": "bastionPort",
	"ssh.bastion.keyFile": "bastionPrivateKeyFile", "ssh.bastion.hostKey": "bastionHostPublicKey",
}

// Those of KubeOne's systems that pawl recognises by itself.
var operatingSystems = []string{"", "ubuntu", "debian", "centos", "rhel", "rockylinux"}

func (c *converter) host(h host, path string) desired.Host {
	c.origins[path] = h.path
	for ours, theirs := range hostKeys {
		c.origins[child(path, ours)] = h.field(theirs)
	}
	out := desired.Host{
		Address:     h.address(),
		Name:        h.Hostname,
		Group:       h.group,
		Labels:      c.withoutRemovals(h.Labels, h.field("labels"), "label"),
		Annotations: c.withoutRemovals(h.Annotations, h.field("annotations"), "annotate"),
		SSH:         c.login(h),
	}
	out.PrivateAddress, out.SecondAddress = c.nodeAddresses(h)
	if h.Taints != nil {
		out.Taints = make([]desired.Taint, len(h.Taints))
		for i, t := range h.Taints {
			out.Taints[i] = desired.Taint(t)
		}
	}
	if !slices.Contains(operatingSystems, strings.ToLower(h.OperatingSystem)) {
		c.warn(h.field("operatingSystem"), "pawl detects the system, and refuses one that docs/hosts.md does not list")
	}
	return out
}

// nodeAddresses returns the node's address and its one of the other family,
// each empty where pawl finds the same on the host.
func (c *converter) nodeAddresses(h host) (first, second string) {
	v4 := cmp.Or(h.PrivateAddress, h.PublicAddress)
	if _, err := netip.ParseAddr(v4); err != nil && (v4 == h.address() || strings.Trim(v4, "0123456789./") != "") {
		if v4 != h.address() {
			c.warn(h.field("privateAddress"), "is no IP address, so the node's is taken from the host: give the address to be sure of it")
		}
		v4 = ""
	}
	var v6 string
	if len(h.IPv6Addresses) > 0 {
		v6 = h.IPv6Addresses[0]
	}
	if len(h.IPv6Addresses) > 1 {
		c.warn(h.field("ipv6Addresses"), "only the first is used: remove the others")
	}
	switch c.family() {
	case ipv6:
		return v6, ""
	case ipv6First:
		return v6, v4
	case ipv4First:
		second = v6
	default:
		if v6 != "" {
			c.warn(h.field("ipv6Addresses"), "is not used unless clusterNetwork.ipFamily has IPv6")
		}
	}
	return unless(v4, h.address()), second
}

// withoutRemovals leaves out the keys that end in a dash, which KubeOne deletes from the Node.
func (c *converter) withoutRemovals(marks map[string]string, path, verb string) map[string]string {
	kept := maps.Clone(marks)
	for _, key := range slices.Sorted(maps.Keys(marks)) {
		if strings.HasSuffix(key, "-") {
			delete(kept, key)
			c.warn(child(path, key), "pawl removes only what it has set: run kubectl %s node NODE %s once, and drop the key", verb, key)
		}
	}
	return kept
}
