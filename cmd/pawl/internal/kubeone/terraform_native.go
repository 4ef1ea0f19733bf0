package kubeone

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/pawl/pawl/events/desired"
)

// AddTerraform gives a pawl/v1 manifest the hosts of Terraform's output. It edits
// the tree before that is decoded, since a manifest without hosts is not valid.
func AddTerraform(in Input) (*Result, error) {
	c, root := newConverter(in.Dir), in.Manifest
	var written object // read for its lines, and for what Terraform displaces
	c.decode(root, &written)
	c.problems = nil // Decode finds them again, and says more
	if network, _ := written["network"].(object); network != nil {
		pods, _ := network["pods"].(string)
		c.in.ClusterNetwork.IPFamily = familyOf(pods)
	}
	c.in.Proxy = writtenProxy(root)
	c.mergeTerraform(in.Terraform)
	c.hosts()
	limits := c.sharedLimits()
	if in.Terraform.proxy != (proxy{}) {
		c.proxy()
	}

	if planes, _ := written["controlPlane"].([]any); len(planes) > 0 && len(c.out.ControlPlane) > 0 {
		c.fail("controlPlane", "Terraform's kubeone_hosts also lists control planes: remove one of the two")
	}
	if workers, _ := written["workers"].([]any); len(workers) > 0 && len(c.out.Workers) > 0 {
		c.fail("workers", "Terraform's kubeone_static_workers also lists workers: remove one of the two")
	}
	c.machineDeployments(cmp.Or(c.in.CloudProvider.name, "none"))
	if listed, _ := written["machineDeployments"].([]any); len(listed) > 0 && len(c.out.MachineDeployments) > 0 {
		c.fail("machineDeployments", "Terraform's kubeone_workers also lists MachineDeployments: remove one of the two")
	}
	if len(c.problems) > 0 {
		return nil, asError(c.problems)
	}
	if len(c.out.ControlPlane) > 0 {
		c.put(root, c.out.ControlPlane, "controlPlane")
	}
	if len(c.out.Workers) > 0 {
		c.put(root, c.out.Workers, "workers")
	}
	if len(c.out.MachineDeployments) > 0 {
		c.put(root, c.out.MachineDeployments, "machineDeployments")
	}
	if c.rename(); c.out.Name != "" {
		c.put(root, c.out.Name, "name")
	}
	if host := c.in.APIEndpoint.Host; host != "" {
		c.put(root, host, "endpoint", "host")
	}
	if names := c.in.APIEndpoint.AlternativeNames; len(names) > 0 {
		c.put(root, names, "endpoint", "alternativeNames")
	}
	c.putProxy(root)
	for _, key := range slices.Sorted(maps.Keys(limits)) {
		c.put(root, limits[key], "kubelet", key)
	}

	cluster, err := desired.Decode(root, in.Open)
	if problems, invalid := errors.AsType[desired.Problems](err); invalid {
		return nil, asError(c.problems, c.traceAll(problems))
	}
	cloud := c.in.CloudProvider
	if name := unless(cloud.name, "none"); name != "" && name != cluster.Cloud.Provider() {
		c.warn(planesOutput+".cloud_provider", "is not read with a pawl/v1 manifest, whose cloud section decides")
	}
	if hetzner := cluster.Cloud.Hetzner; cloud.network != "" && (hetzner == nil || hetzner.Network == "") {
		c.warn(planesOutput+".network_id", "is not read with a pawl/v1 manifest: set cloud.hetzner.network")
	}
	c.unusedByNative(in.Credentials)
	result := c.result()
	result.Cluster, result.Plain = cluster, cluster
	return result, nil
}

// writtenProxy returns a pawl/v1 manifest's proxy in KubeOne's form. Decode says what is wrong with it.
func writtenProxy(root *yaml.Node) proxy {
	section := cmp.Or(lookup(root, "proxy"), new(yaml.Node))
	text := func(key string) string {
		n := lookup(section, key)
		if n == nil || isNull(n) {
			return ""
		}
		var entries []string
		for _, entry := range n.Content {
			entries = append(entries, entry.Value)
		}
		return cmp.Or(strings.Join(entries, ","), n.Value)
	}
	return proxy{text("http"), text("https"), text("noProxy")}
}

// putProxy sets those of the proxy's fields that came from Terraform.
func (c *converter) putProxy(root *yaml.Node) {
	p := c.out.Proxy
	if c.moved["proxy.http"] != "" {
		c.put(root, p.HTTP, "proxy", "http")
	}
	if c.moved["proxy.https"] != "" {
		c.put(root, p.HTTPS, "proxy", "https")
	}
	if c.moved["proxy.noProxy"] != "" && len(p.NoProxy) > 0 {
		c.put(root, p.NoProxy, "proxy", "noProxy")
	}
}

// familyOf returns the ipFamily that a pawl/v1 range amounts to.
func familyOf(ranges string) string {
	var families []string
	for _, prefix := range commaList(ranges) {
		if strings.Contains(prefix, ":") {
			families = append(families, ipv6)
		} else {
			families = append(families, ipv4)
		}
	}
	return strings.Join(families, "+")
}

// put sets a value in the document, and says so if that displaces another.
func (c *converter) put(n *yaml.Node, value any, keys ...string) {
	for _, key := range keys {
		if isNull(n) {
			*n = yaml.Node{Kind: yaml.MappingNode}
		} else if n.Kind != yaml.MappingNode {
			return // Decode will say so
		}
		if lookup(n, key) == nil {
			name := nodeOf(key)
			name.Line = 1 // Decode takes a key with no line for one that was left out
			n.Content = append(n.Content, name, nodeOf(nil))
		}
		n = lookup(n, key)
	}
	var doc yaml.Node
	_ = yaml.Unmarshal(encode(value), &doc) // the JSON that Go writes is YAML
	to := doc.Content[0]
	same := func(a, b *yaml.Node) bool { return a.Value == b.Value }
	entriesDiffer := len(n.Content) > 0 && !slices.EqualFunc(n.Content, to.Content, same)
	if !isNull(n) && (!same(n, to) || entriesDiffer) {
		c.warn(strings.Join(keys, "."), "is overridden by Terraform's output: pawl convert prints the merged result")
	}
	*n = *to
}
