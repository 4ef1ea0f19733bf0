package desired

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
)

// Group is settings that some hosts and pools share, over the cluster's.
type Group struct {
	// Name is what their key group says. It is a DNS label.
	Name string `json:"name"`
	// Kubelet holds KubeletConfiguration fields.
	Kubelet Fields `json:"kubelet,omitempty"`
	// Labels are set on each Node.
	Labels map[string]string `json:"labels,omitempty"`
	// Taints are set on each Node whose host gives no list of its own.
	Taints []Taint `json:"taints,omitzero"`
	// MaxUnavailable gives its workers a budget of their own, in the place of rollout.maxUnavailable.
	MaxUnavailable Budget `json:"maxUnavailable,omitzero"`
	Setup
}

const maxGroupsOfHosts = 100

// Group returns the one of a name, or an empty one.
func (c *Cluster) Group(name string) Group {
	if i := slices.IndexFunc(c.Groups, func(g Group) bool { return g.Name == name }); i >= 0 {
		return c.Groups[i]
	}
	return Group{}
}

// Grouped returns a host with its group's labels and taints.
func (c *Cluster) Grouped(h Host) Host {
	g := c.Group(h.Group)
	if h.Labels = overlaid(g.Labels, h.Labels); h.Taints == nil {
		h.Taints = g.Taints
	}
	return h
}

// SetupOf returns a host's: the cluster's, then its group's, then its own.
func (c *Cluster) SetupOf(h Host, plane bool) Setup {
	s := c.Setup.with(c.Group(h.Group).Setup).with(Setup{Sysctl: h.Sysctl})
	s.Files = slices.DeleteFunc(s.Files, func(f File) bool { return !plane && slices.Contains(kubeadmPods, f.Restarts) })
	return s
}

// OwnKubelet returns the fields that a host and its group lay over the cluster's.
func (c *Cluster) OwnKubelet(h Host) Fields { return c.Group(h.Group).Kubelet.With(h.Kubelet) }

// KubeletOf returns all the fields that a host's kubelet is given.
func (c *Cluster) KubeletOf(h Host) Fields { return c.Kubelet.With(c.OwnKubelet(h)) }

// With merges as a kubelet does its files: mappings key by key, and anything else whole.
func (f Fields) With(over Fields) Fields {
	if len(f) == 0 || len(over) == 0 {
		return overlaid(f, over)
	}
	both := overlaid(f, over)
	for key, value := range over {
		if isObject(f[key]) && isObject(value) {
			both[key], _ = jsonpatch.MergePatch(f[key], value) // both are JSON
		}
	}
	return both
}

func isObject(value json.RawMessage) bool { return len(value) > 0 && value[0] == '{' }

func (c *Cluster) checkGroups(r *report) {
	if len(c.Groups) > maxGroupsOfHosts {
		r.add("groups", "has %d entries: the limit is %d", len(c.Groups), maxGroupsOfHosts)
		return
	}
	for i, g := range c.Groups {
		at := index("groups", i)
		if checkDNSLabel(r, at+".name", g.Name); slices.ContainsFunc(c.Groups[:i], func(other Group) bool { return other.Name == g.Name }) {
			r.add(at+".name", "another group has the same name")
		}
		c.checkOwnKubelet(r, at+".kubelet", g.Kubelet)
		checkLabels(r, at+".labels", g.Labels)
		checkTaints(r, at+".taints", g.Taints)
		g.check(r, at)
	}
	for i, p := range c.Pools {
		c.checkMember(r, index("pools", i), p.Group)
	}
	for at, h := range c.eachHost {
		c.checkMember(r, at, h.Group)
		c.checkOwnKubelet(r, at+".kubelet", h.Kubelet)
		checkSysctl(r, at+".sysctl", h.Sysctl)
		// Hosts are logged as they are, and a group's text by digest.
		if h.Kubelet["staticPodURL"] != nil || h.Kubelet["staticPodURLHeader"] != nil || len(h.Kubelet) > 0 && strings.Contains(string(marshal(h.Kubelet)), referenceStart) {
			r.add(at+".kubelet", "cannot name a secret, or have staticPodURL or its header, which may hold one: put that field in a group")
		}
	}
}

func (c *Cluster) checkMember(r *report, at, group string) {
	if group != "" && c.Group(group).Name == "" {
		r.add(at+".group", "names no entry of groups")
	}
}

// clusterWide are the kubelet's fields that pawl or kubeadm reads from the file that all nodes share.
var clusterWide = []string{
	"cgroupDriver", "clusterDomain", "containerRuntimeEndpoint", "healthzBindAddress", "healthzPort",
	"podLogsDir", "providerID", "registerNode", "rotateCertificates", "serverTLSBootstrap", "staticPodPath",
}

func (c *Cluster) checkOwnKubelet(r *report, section string, fields Fields) {
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if slices.Contains(clusterWide, key) {
			r.add(child(section, key), "must be the same on every node: set it in the top-level kubelet")
		}
	}
	if len(fields) > 0 {
		c.checkKubelet(r, section, fields)
	}
}
