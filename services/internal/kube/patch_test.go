package kube

import (
	"strings"
	"testing"

	"github.com/pawl/pawl/events/desired"
)

func TestPatchesApplyInOrder(t *testing.T) {
	const pod = "{metadata: {name: a}, spec: {containers: [{name: a, image: a, command: [run]}]}}"
	got, err := Patched([]byte(pod), []desired.Patch{
		{Type: desired.StrategicPatch, Patch: "spec: {containers: [{name: a, image: b}]}"},
		{Type: desired.JSONPatch, Patch: "[{op: add, path: /spec/containers/0/command/-, value: fast}]"},
		{Type: desired.MergePatch, Patch: "metadata: {name: c}"},
	})
	if text := strings.Join(strings.Fields(string(got)), " "); err != nil || !strings.Contains(text, "name: c") || !strings.Contains(text, "- run - fast image: b") {
		t.Errorf("got %s, %v", got, err)
	}
	_, err = Patched([]byte(pod), []desired.Patch{{Type: desired.JSONPatch, Patch: "[{op: remove, path: /spec/missing}]"}})
	if err == nil || !strings.Contains(err.Error(), "patch 1") {
		t.Errorf("got %v for a patch that cannot apply", err)
	}
}
