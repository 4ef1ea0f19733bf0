package kube

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/pawl/pawl/events/desired"
)

// These annotations list the labels, annotations and taints that came from the manifest.
// pawl removes only those, and leaves everyone else's.
const (
	managedLabels      = "pawl/labels"
	managedAnnotations = "pawl/annotations"
	managedTaints      = "pawl/taints"
)

// hostSetup has what the manifest's host says of its own setup, so that an import can say it again.
const hostSetup = "pawl/host"

func noteSetup(node *corev1.Node, host desired.Host) []string {
	text, _ := json.Marshal(struct { // plain data
		Group   string            `json:"group,omitempty"`
		Kubelet desired.Fields    `json:"kubelet,omitempty"`
		Sysctl  map[string]string `json:"sysctl,omitempty"`
	}{host.Group, host.Kubelet, host.Sysctl})
	if cmp.Or(node.Annotations[hostSetup], "{}") == string(text) {
		return nil
	}
	if node.Annotations = with(node.Annotations, hostSetup, string(text)); string(text) == "{}" {
		delete(node.Annotations, hostSetup)
	}
	return []string{"note its group and its own settings"}
}

// Relabel gives a Node the manifest's labels, annotations and taints, and says what it changed.
func Relabel(node *corev1.Node, host desired.Host) []string {
	changes := slices.Concat(
		setKeys(&node.Labels, "label", listed(node, managedLabels), host.Labels),
		setKeys(&node.Annotations, "annotation", listed(node, managedAnnotations), host.Annotations),
		setTaints(node, host.Taints),
		noteSetup(node, host),
	)

	var taints []string
	for _, t := range host.Taints {
		if t != desired.ControlPlaneTaint() {
			taints = append(taints, taintKey(t))
		}
	}
	slices.Sort(taints)
	relisted := list(node, managedLabels, slices.Sorted(maps.Keys(host.Labels)))
	relisted = list(node, managedAnnotations, slices.Sorted(maps.Keys(host.Annotations))) || relisted
	relisted = list(node, managedTaints, taints) || relisted
	if relisted && len(changes) == 0 {
		changes = []string{"note which of its labels and taints are the manifest's"}
	}
	return changes
}

// CopyManagedMetadata copies to a host the labels, annotations and taints that a manifest once
// gave its Node.
func CopyManagedMetadata(node *corev1.Node, host *desired.Host) {
	ours := func(live map[string]string, annotation string) (set map[string]string) {
		for _, key := range listed(node, annotation) {
			if value, has := live[key]; has {
				set = with(set, key, value)
			}
		}
		return set
	}
	host.Labels, host.Annotations = ours(node.Labels, managedLabels), ours(node.Annotations, managedAnnotations)
	var noted desired.Host
	_ = json.Unmarshal([]byte(node.Annotations[hostSetup]), &noted) // most Nodes have none
	host.Group, host.Kubelet, host.Sysctl = noted.Group, noted.Kubelet, noted.Sysctl
	usual, managed := desired.ControlPlaneTaint(), listed(node, managedTaints)
	for _, live := range node.Spec.Taints {
		t := desired.Taint{Key: live.Key, Value: live.Value, Effect: string(live.Effect)}
		if slices.Contains(managed, taintKey(t)) || t == usual && len(managed) > 0 {
			host.Taints = append(host.Taints, t)
		}
	}
}

func setKeys(live *map[string]string, noun string, earlier []string, want map[string]string) []string {
	var changes []string
	for _, key := range earlier {
		_, has := (*live)[key]
		if _, wanted := want[key]; has && !wanted {
			delete(*live, key)
			changes = append(changes, "remove "+noun+" "+key)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(want)) {
		if value, has := (*live)[key]; !has || value != want[key] {
			*live = with(*live, key, want[key])
			changes = append(changes, "set "+noun+" "+key+"="+want[key])
		}
	}
	return changes
}

func setTaints(node *corev1.Node, want []desired.Taint) []string {
	// kubeadm gives a control plane its taint, and the manifest decides if it stays.
	ours := append(listed(node, managedTaints), taintKey(desired.ControlPlaneTaint()))
	var changes []string
	missing := slices.Clone(want)
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(live corev1.Taint) bool {
		t := desired.Taint{Key: live.Key, Value: live.Value, Effect: string(live.Effect)}
		if i := slices.Index(missing, t); i >= 0 {
			missing = slices.Delete(missing, i, i+1)
			return false
		}
		if slices.ContainsFunc(want, func(w desired.Taint) bool { return taintKey(w) == taintKey(t) }) {
			return true // it comes back with its new value
		}
		if slices.Contains(ours, taintKey(t)) {
			changes = append(changes, "remove taint "+t.String())
			return true
		}
		return false
	})
	for _, t := range missing {
		changes = append(changes, "set taint "+t.String())
	}
	node.Spec.Taints = append(node.Spec.Taints, Taints(missing)...)
	return changes
}

// Taints converts the manifest's taints. The result is never nil, because kubeadm would then
// apply its default.
func Taints(taints []desired.Taint) []corev1.Taint {
	converted := make([]corev1.Taint, len(taints))
	for i, t := range taints {
		converted[i] = corev1.Taint{Key: t.Key, Value: t.Value, Effect: corev1.TaintEffect(t.Effect)}
	}
	return converted
}

func taintKey(t desired.Taint) string { return t.Key + ":" + t.Effect }

func listed(node *corev1.Node, annotation string) []string {
	return strings.Fields(node.Annotations[annotation])
}

func list(node *corev1.Node, annotation string, keys []string) (changed bool) {
	changed = !slices.Equal(listed(node, annotation), keys)
	delete(node.Annotations, annotation)
	if len(keys) > 0 {
		node.Annotations = with(node.Annotations, annotation, strings.Join(keys, " "))
	}
	return changed
}

func with(m map[string]string, key, value string) map[string]string {
	if m == nil {
		m = map[string]string{}
	}
	m[key] = value
	return m
}
