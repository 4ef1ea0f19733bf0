package kube

import (
	"encoding/json"
	"fmt"
	"slices"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"sigs.k8s.io/yaml"

	"github.com/pawl/pawl/events/desired"
)

// PatchJSON is a patch's text as JSON.
func PatchJSON(p desired.Patch) []byte {
	text, _ := yaml.YAMLToJSON([]byte(p.Patch)) // the manifest is valid
	return text
}

// Patched returns a static pod as kubeadm would write it with some patches.
func Patched(pod []byte, patches []desired.Patch) ([]byte, error) {
	doc, err := yaml.YAMLToJSON(pod)
	for i := 0; i < len(patches) && err == nil; i++ {
		if doc, err = applyPatch(doc, patches[i]); err != nil {
			err = fmt.Errorf("patch %d: %w", i+1, err)
		}
	}
	var typed corev1.Pod
	if err == nil {
		err = json.Unmarshal(doc, &typed)
	}
	if err != nil {
		return nil, err
	}
	return yaml.Marshal(typed)
}

func applyPatch(doc []byte, p desired.Patch) ([]byte, error) {
	switch p.Type {
	case desired.MergePatch:
		return jsonpatch.MergePatch(doc, PatchJSON(p))
	case desired.StrategicPatch:
		return strategicpatch.StrategicMergePatch(doc, PatchJSON(p), corev1.Pod{})
	}
	operations, err := jsonpatch.DecodePatch(PatchJSON(p))
	if err != nil {
		return nil, err
	}
	return operations.Apply(doc)
}

// Repeatable reports whether some patches leave a pod as it is once they are in force. Only then can a live pod show that they are.
func Repeatable(patches []desired.Patch) bool {
	return !slices.ContainsFunc(patches, func(p desired.Patch) bool { return p.Type == desired.JSONPatch })
}
