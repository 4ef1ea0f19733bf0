package desired

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Patch changes a static pod as kubeadm writes it.
type Patch struct {
	// Target is the pod.
	Target string `json:"target" jsonschema:"enum=etcd,enum=kube-apiserver,enum=kube-controller-manager,enum=kube-scheduler"`
	// Type is as in kubectl patch.
	Type string `json:"type,omitempty" jsonschema:"enum=strategic,enum=merge,enum=json,default=strategic"`
	// Patch is its text, in YAML or JSON.
	Patch Text `json:"patch"`
}

// The types of patch. Only the last may do more when it is applied twice.
const (
	StrategicPatch = "strategic"
	MergePatch     = "merge"
	JSONPatch      = "json"
)

// The cluster keeps the patches of its last sixteen manifests in one ConfigMap.
const maxPatches, maxPatchSize = 10, 4 << 10

// PatchesOf returns those for one static pod, in order, or nil.
func (k Kubeadm) PatchesOf(target string) (patches []Patch) {
	for _, p := range k.Patches {
		if p.Target == target {
			patches = append(patches, p)
		}
	}
	return patches
}

func (k Kubeadm) checkPatches(r *report) {
	if len(k.Patches) > maxPatches {
		r.add("kubeadm.patches", "has %d entries: the limit is %d", len(k.Patches), maxPatches)
		return
	}
	for i, p := range k.Patches {
		at := index("kubeadm.patches", i)
		if !slices.Contains(kubeadmPods, p.Target) {
			r.add(at+".target", "must be one of %s; the kubelet's fields go in kubelet", strings.Join(kubeadmPods, ", "))
		}
		shape, form := yaml.MappingNode, "a part of a Pod, as a set of keys"
		if p.Type == JSONPatch {
			shape, form = yaml.SequenceNode, "a list of operations"
		} else if p.Type != StrategicPatch && p.Type != MergePatch {
			r.add(at+".type", "must be strategic, merge or json")
		}
		if root, err := ParseYAML([]byte(p.Patch)); len(p.Patch) > maxPatchSize {
			r.add(at+".patch", "is larger than %d KiB", maxPatchSize>>10)
		} else if !sealPattern.MatchString(string(p.Patch)) && (err != nil || root == nil || root.Kind != shape) {
			r.add(at+".patch", "must be the text of one document: %s", form)
		}
	}
}
