package kubeone

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/pawl/pawl/events/desired"
)

// A hostGroup is like hosts in Terraform's output. Its lists go together by index.
// Taints and Group are pawl's own, and are for all of its hosts.
type hostGroup struct {
	PublicAddress         []string          `key:"public_address"`
	PrivateAddress        []string          `key:"private_address"`
	Hostnames             []string          `key:"hostnames"`
	IPv6Addresses         [][]string        `key:"ipv6_addresses"`
	SSHHostsKeys          []string          `key:"ssh_hosts_keys"`
	OperatingSystem       string            `key:"operating_system"`
	SSHUser               string            `key:"ssh_user"`
	SSHPort               int               `key:"ssh_port"`
	SSHPrivateKeyFile     string            `key:"ssh_private_key_file"`
	SSHCertFile           string            `key:"ssh_cert_file"`
	SSHAgentSocket        string            `key:"ssh_agent_socket"`
	Bastion               string            `key:"bastion"`
	BastionPort           int               `key:"bastion_port"`
	BastionUser           string            `key:"bastion_user"`
	BastionHostKey        string            `key:"bastion_host_key"`
	BastionPrivateKeyFile string            `key:"bastion_private_key_file"`
	Labels                map[string]string `key:"labels"`
	Annotations           map[string]string `key:"annotations"`
	Taints                []taint           `key:"taints"`
	Group                 string            `key:"group"`
	Kubelet               struct {
		SystemReserved              string           `key:"system_reserved"`
		KubeReserved                string           `key:"kube_reserved"`
		EvictionHard                string           `key:"eviction_hard"`
		MaxPods                     *int             `key:"max_pods"`
		ImageGCHighThresholdPercent *int             `key:"image_gc_high_threshold_percent"`
		ImageGCLowThresholdPercent  *int             `key:"image_gc_low_threshold_percent"`
		ImageMinimumGCAge           desired.Duration `key:"image_minimum_gc_age"`
		ImageMaximumGCAge           desired.Duration `key:"image_maximum_gc_age"`
	} `key:"kubelet"`
}

// terraformKeys maps a host's keys in the manifest to its group's, where they differ.
var terraformKeys = map[string]string{
	"publicAddress": "public_address", "privateAddress": "private_address", "hostname": "hostnames",
	"ipv6Addresses": "ipv6_addresses", "operatingSystem": "operating_system", "isLeader": "leader_ip",
	"sshUsername": "ssh_user", "sshPort": "ssh_port", "sshPrivateKeyFile": "ssh_private_key_file",
	"sshCertFile": "ssh_cert_file", "sshAgentSocket": "ssh_agent_socket", "sshHostPublicKey": "ssh_hosts_keys",
	"bastionPort": "bastion_port", "bastionUser": "bastion_user",
	"bastionHostPublicKey": "bastion_host_key", "bastionPrivateKeyFile": "bastion_private_key_file",
}

// mergeTerraform lets Terraform's values win, as KubeOne does, and says what they displace.
func (c *converter) mergeTerraform(t *Terraform) {
	if t == nil {
		return
	}
	c.warnings = append(c.warnings, t.report.warnings...)
	in, planes := &c.in, t.hosts.ControlPlane

	in.Name = c.prefer(planesOutput+".cluster_name", planes.ClusterName, "name", in.Name)
	in.APIEndpoint.Host = c.prefer(apiOutput+".endpoint", t.api.Endpoint, "apiEndpoint.host", in.APIEndpoint.Host)
	if names := t.api.AlternativeNames; len(names) > 0 {
		c.prefer(apiOutput+".apiserver_alternative_names", strings.Join(names, ", "), "apiEndpoint.alternativeNames", strings.Join(in.APIEndpoint.AlternativeNames, ", "))
		in.APIEndpoint.AlternativeNames = names
	}

	c.mergeProxy(t.proxy)

	if name := planes.CloudProvider; name != "" && !slices.Contains(providers, name) {
		c.fail(planesOutput+".cloud_provider", "must be one of %s", strings.Join(providers, ", "))
	} else {
		in.CloudProvider.name, in.CloudProvider.network = name, planes.NetworkID
	}
	if planes.VAppName != "" {
		c.warn(planesOutput+".vapp_name", "%s", leftAlone)
	}
	if planes.StorageProfile != "" {
		c.warn(planesOutput+".storage_profile", "%s", leftAlone)
	}

	if hosts := c.terraformPlanes(t); len(hosts) > 0 {
		c.warnDisplaced()
		in.ControlPlane.Hosts = hosts
	}
	for _, name := range slices.Sorted(maps.Keys(t.workers)) {
		in.StaticWorkers.Hosts = append(in.StaticWorkers.Hosts, c.expand(t.workers[name], child(workersOutput, name))...)
	}
	c.mergeWorkerSets(t.pools)
}

// prefer returns Terraform's value if there is one, and otherwise the manifest's.
func (c *converter) prefer(output, value, path, written string) string {
	if value == "" {
		return written
	}
	if written != "" && written != value {
		c.warn(path, "is overridden by Terraform's %s, which says %s", output, value)
	}
	c.moved[path] = output
	return value
}

func (c *converter) terraformPlanes(t *Terraform) []host {
	in := t.hosts.ControlPlane
	hosts := c.expand(in.hostGroup, planesOutput)
	led := in.LeaderIP == ""
	for i := range hosts {
		h := &hosts[i]
		if !led && (in.LeaderIP == h.PublicAddress || in.LeaderIP == h.PrivateAddress) {
			h.IsLeader, led = true, true
		}
		if in.Untaint && h.Taints == nil {
			h.Taints = []taint{}
		}
	}
	if !led {
		c.warn(planesOutput+".leader_ip", "is no control plane's address, so the first one leads")
	}
	return hosts
}

// warnDisplaced says that the manifest's control planes give way, and which of their settings go with them.
func (c *converter) warnDisplaced() {
	const list = "controlPlane.hosts"
	if len(c.in.ControlPlane.Hosts) == 0 {
		return
	}
	lost := map[string]bool{}
	for path := range c.lines {
		if parent(parent(path)) == list {
			lost[path[len(parent(path))+1:]] = true
		}
	}
	advice := "pawl convert prints the merged result"
	if lost["taints"] {
		advice = "For taints: [], set untaint = true there. " + advice
	}
	c.warn(list, "Terraform's kubeone_hosts wins and replaces these hosts, so their settings are lost: %s. %s", strings.Join(slices.Sorted(maps.Keys(lost)), ", "), advice)
}

func (c *converter) expand(g hostGroup, path string) []host {
	count := cmp.Or(len(g.PublicAddress), len(g.PrivateAddress))
	for _, list := range []struct {
		key     string
		entries int
	}{{"private_address", len(g.PrivateAddress)}, {"hostnames", len(g.Hostnames)}, {"ipv6_addresses", len(g.IPv6Addresses)}, {"ssh_hosts_keys", len(g.SSHHostsKeys)}} {
		if list.entries != 0 && list.entries != count {
			c.warn(child(path, list.key), "has %d entries for %d hosts, and they are matched by position: give one for each", list.entries, count)
		}
	}
	k := g.Kubelet
	limits := kubeletLimits{
		SystemReserved:              c.pairs(k.SystemReserved, "=", path+".kubelet.system_reserved"),
		KubeReserved:                c.pairs(k.KubeReserved, "=", path+".kubelet.kube_reserved"),
		EvictionHard:                c.pairs(k.EvictionHard, "<", path+".kubelet.eviction_hard"),
		MaxPods:                     k.MaxPods,
		ImageGCHighThresholdPercent: k.ImageGCHighThresholdPercent,
		ImageGCLowThresholdPercent:  k.ImageGCLowThresholdPercent,
		ImageMinimumGCAge:           k.ImageMinimumGCAge,
		ImageMaximumGCAge:           k.ImageMaximumGCAge,
	}
	hosts := make([]host, count)
	for i := range hosts {
		hosts[i] = host{
			PublicAddress:         nth(g.PublicAddress, i),
			PrivateAddress:        nth(g.PrivateAddress, i),
			IPv6Addresses:         slices.DeleteFunc(slices.Clone(nth(g.IPv6Addresses, i)), func(a string) bool { return a == "" }),
			Hostname:              nth(g.Hostnames, i),
			SSHHostPublicKey:      nth(g.SSHHostsKeys, i),
			OperatingSystem:       g.OperatingSystem,
			SSHUsername:           g.SSHUser,
			SSHPort:               g.SSHPort,
			SSHPrivateKeyFile:     g.SSHPrivateKeyFile,
			SSHCertFile:           g.SSHCertFile,
			SSHAgentSocket:        g.SSHAgentSocket,
			Bastion:               g.Bastion,
			BastionPort:           g.BastionPort,
			BastionUser:           g.BastionUser,
			BastionHostPublicKey:  g.BastionHostKey,
			BastionPrivateKeyFile: g.BastionPrivateKeyFile,
			Labels:                g.Labels,
			Annotations:           g.Annotations,
			Taints:                g.Taints,
			Kubelet:               limits,
			group:                 g.Group,
			path:                  path,
			generated:             true,
		}
	}
	return hosts
}

func nth[T any](list []T, i int) (item T) {
	if i < len(list) {
		return list[i]
	}
	return item
}

// pairs reads text such as cpu=200m,memory=1Gi.
func (c *converter) pairs(text, separator, path string) map[string]string {
	pairs := map[string]string{}
	for _, pair := range commaList(text) {
		key, value, ok := strings.Cut(pair, separator)
		if !ok {
			c.fail(path, "must be NAME%sVALUE pairs with commas between", separator)
			return nil
		}
		pairs[key] = value
	}
	return pairs
}
