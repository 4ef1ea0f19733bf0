package kubeadm

import (
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/kube"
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
			}}, m.StartsEncrypted())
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

func TestTheKubeletHasItsCloudFlagsFromTheStart(t *testing.T) {
	ip := kube.Arg{Name: "node-ip", Value: "10.0.0.21"}
	for _, tt := range []struct {
		id      string
		outside bool
		want    []kube.Arg
	}{
		{"", false, []kube.Arg{ip}},
		{"hcloud://7", false, []kube.Arg{ip, {Name: "cloud-provider", Value: "external"}, {Name: "provider-id", Value: "hcloud://7"}}},
		{"pawl://w1", true, []kube.Arg{ip, {Name: "provider-id", Value: "pawl://w1"}}},
	} {
		w := &step.Work{Manifest: manifest(t, "")}
		w.ProviderID, w.Target = tt.id, &events.Target{Host: desired.Host{PrivateAddress: ip.Value, OutsideCloud: tt.outside}}
		if got := registration(w).KubeletExtraArgs; !slices.Equal(got, tt.want) {
			t.Errorf("for %q they are %v, want %v", tt.id, got, tt.want)
		}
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
