package kubeadm

import (
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/executor/internal/step"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// Each manifest NAME.yaml gives NAME.golden for its first control plane.
func TestInitConfig(t *testing.T) {
	manifests, err := filepath.Glob("testdata/*.yaml")
	if err != nil || len(manifests) == 0 {
		t.Fatalf("no manifests: %v", err)
	}
	for _, file := range manifests {
		t.Run(filepath.Base(file), func(t *testing.T) {
			source, err := os.ReadFile(file)
			check(t, err)
			m, err := desired.Parse(source)
			check(t, err)
			config, err := initConfig(&step.Work{Manifest: m, StepRequested: events.StepRequested{
				Version: m.Kubernetes, Target: &events.Target{ID: "n1", Host: m.ControlPlane[0]},
			}})
			check(t, err)

			got, golden := readable(t, config), strings.TrimSuffix(file, ".yaml")+".golden"
			if *update {
				check(t, os.WriteFile(golden, got, 0o644))
			}
			if want, err := os.ReadFile(golden); err != nil || !bytes.Equal(got, want) {
				t.Errorf("it differs from %s (error %v); see -update:\n%s", golden, err, got)
			}
		})
	}
}

// readable rewrites a stream of JSON documents in block style.
func readable(t *testing.T, stream []byte) []byte {
	t.Helper()
	docs := bytes.Split(stream, []byte("\n---\n"))
	for i, doc := range docs {
		var err error
		docs[i], err = yaml.JSONToYAML(doc)
		check(t, err)
	}
	return bytes.Join(docs, []byte("---\n"))
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
