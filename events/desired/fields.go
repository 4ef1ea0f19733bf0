package desired

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	proxyconfig "k8s.io/kube-proxy/config/v1alpha1"
	kubeletconfig "k8s.io/kubelet/config/v1beta1"
)

// Fields is configuration that is passed through to another program. Each
// value is compact JSON with sorted keys, and keeps the type it was written in.
type Fields map[string]json.RawMessage

// maxFieldPath bounds what each value costs, since each repeats the path above it.
const maxFieldPath = 256

func (d decoder) appendJSON(out []byte, n *yaml.Node, path string) []byte {
	switch {
	case n.Kind == yaml.ScalarNode:
		return append(out, d.scalarJSON(n, path)...)
	case len(path) > maxFieldPath:
		d.reject(path, "is nested too deep: its path is over %d bytes", maxFieldPath)
		return append(out, "null"...)
	case n.Kind == yaml.MappingNode:
		entries := d.entries(n, path, asWritten)
		slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.key, b.key) })
		out = append(out, '{')
		for i, e := range entries {
			if i > 0 {
				out = append(out, ',')
			}
			out = append(append(out, marshal(e.key)...), ':')
			out = d.appendJSON(out, e.value, e.path)
		}
		return append(out, '}')
	default:
		out = append(out, '[')
		for i, item := range n.Content {
			if i > 0 {
				out = append(out, ',')
			}
			out = d.appendJSON(out, resolve(item), index(path, i))
		}
		return append(out, ']')
	}
}

func (d decoder) scalarJSON(n *yaml.Node, path string) string {
	text, err := d.clean(n.Value)
	if err != nil {
		d.reject(path, "%v", err)
		return "null"
	}
	if b, ok := parseBool(n.Value); ok && n.Style == 0 {
		return strconv.FormatBool(b)
	}
	switch n.ShortTag() {
	case "!!null":
		return "null"
	case "!!int", "!!float":
		if json.Valid([]byte(n.Value)) {
			return n.Value
		}
		digits := strings.ReplaceAll(n.Value, "_", "") // YAML also has 0x10, 1_000 and .5
		if i, err := strconv.ParseInt(digits, 0, 64); err == nil {
			return strconv.FormatInt(i, 10)
		}
		if f, err := strconv.ParseFloat(digits, 64); err == nil {
			return string(marshal(f))
		}
		d.reject(path, "must be a finite number")
		return "null"
	default:
		return string(marshal(text))
	}
}

// WithoutKubeProxy reports whether the cluster does without kube-proxy.
func (c *Cluster) WithoutKubeProxy() bool { return string(c.KubeProxy["mode"]) == `"none"` }

func (c *Cluster) checkPassedThrough(r *report) {
	c.checkKubelet(r, "kubelet", c.Kubelet)
	c.KubeProxy.validate(r, "kubeProxy", "a KubeProxyConfiguration field, spelt like metricsBindAddress")
	for _, key := range slices.Sorted(maps.Keys(c.Kubelet)) {
		if strings.EqualFold(key, "cgroupDriver") && string(c.Kubelet[key]) != `"systemd"` {
			r.add(child("kubelet", key), "must be systemd, which is what containerd is set to use")
		}
	}
	if c.WithoutKubeProxy() && c.Network.CNI == Flannel {
		r.add("kubeProxy.mode", "flannel%s reaches the API through kube-proxy: remove mode: none, or set network.cni to external", r.ifDefault("network.cni"))
	}
	if c.WithoutKubeProxy() && len(c.KubeProxy) > 1 {
		r.add("kubeProxy", "with mode: none there is no kube-proxy to take the other fields")
	}
	for _, key := range slices.Sorted(maps.Keys(c.KubeProxy)) {
		if strings.EqualFold(key, "clusterCIDR") {
			r.add(child("kubeProxy", key), "is set by pawl: set network.pods instead")
		}
	}
	c.strictly(r).checkFields("kubeProxy", c.KubeProxy, reflect.TypeFor[proxyconfig.KubeProxyConfiguration]())
}

func (c *Cluster) checkKubelet(r *report, section string, fields Fields) {
	fields.validate(r, section, "a KubeletConfiguration field, spelt like maxPods")
	c.strictly(r).checkFields(section, fields, reflect.TypeFor[kubeletconfig.KubeletConfiguration]())
}

// validate checks the keys of a Kubernetes component's configuration. None of
// its real fields but featureGates is named like a section, so such a key is out of place.
func (f Fields) validate(r *report, section, want string) {
	topLevel := keysOf(reflect.TypeFor[Cluster]())
	for _, key := range slices.Sorted(maps.Keys(f)) {
		path := child(section, key)
		_, misplaced := topLevel.field(key)
		startsLower := key != "" && key[0] >= 'a' && key[0] <= 'z'
		switch {
		case strings.EqualFold(key, "apiVersion"), strings.EqualFold(key, "kind"):
			r.add(path, "is set by pawl: leave it out")
		case misplaced && key != "featureGates":
			r.add(path, "unknown key; check the indentation: %s belongs at the top level", key)
		case !startsLower || strings.ContainsAny(key, "-_: "):
			r.add(path, "must be %s", want)
		}
	}
}
