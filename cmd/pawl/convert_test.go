package main

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/cmd/pawl/internal/manifest"
	"github.com/pawl/pawl/events/desired"
)

const smallManifest = `name: prod
kubernetes: 1.34.3 # a comment
kubelet: {providerID: "é<🙂>"}
controlPlane:
  - address: 192.0.2.1
`

func TestConvertPrintsTheSameManifest(t *testing.T) {
	examples, err := filepath.Glob("../../deploy/examples/*.yaml")
	if err != nil || len(examples) == 0 {
		t.Fatalf("found no examples: %v", err)
	}
	awkward := filepath.Join(t.TempDir(), "awkward.yaml")
	check(t, os.WriteFile(awkward, []byte(smallManifest+`addons: [{name: web, helm: {chart: web, values: {a: "no", b: "010", c: "", d: "~", e: 1.50, f: [], g: "a: b #c", h: "<<", "on": "12:30"}}}]
rollout: {beforeDrain: "if true; then\n\techo ' '  \nfi"}
`), 0o600))
	for _, file := range append(examples, awkward) {
		m, err := (&manifest.Loader{Files: []string{file}}).Load(t.Context(), false)
		check(t, err)
		printed, _ := pawl(t, exit.Done, "convert", "-m", file)
		if again, err := desired.Parse([]byte(printed)); err != nil || !reflect.DeepEqual(again, m.Cluster) {
			t.Errorf("%s reads as another manifest (%v) from:\n%s", file, err, printed)
		}
	}
}
