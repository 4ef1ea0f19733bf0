package machines

import (
	"maps"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/drift"
	"github.com/pawl/pawl/machines/internal/facts"
	"github.com/pawl/pawl/machines/internal/run"
)

// Hosts and clusters store these digests, and work is whatever differs from them. If one
// changes for the same manifest, a new pawl restarts every node that an old one built.
// So a new field must leave the JSON alone while it is unset, and these values never change.
func TestDigestsOfFormat1(t *testing.T) {
	want := map[string]string{
		"addon metrics":           "1ccb6c60d3e9",
		"addon team":              "a49c4dd839d3",
		"certificate":             "75bcd1459ee1",
		"cloud-controller":        "ff6f0e4ce5f7-34-",
		"configure":               "f435e470e88a",
		"containerd":              "c4f56e3190c7",
		"etcd":                    "30331b26bf73",
		"id cp1":                  "n6b7a92d5d178",
		"id w1":                   "nb97741c381c1",
		"init":                    "f2f96c4879b2",
		"kube-apiserver":          "15283c5fdad1",
		"kube-controller-manager": "bbc3b618cf5c",
		"kube-proxy":              "397f080a2a8c",
		"kube-scheduler":          "0d7e26abcc49",
		"kubelet":                 "c6c1958129d2",
		"prepare cp1":             "f9a731fa3489",
		"prepare w1":              "5bdbfe1911f2",
		"static-pods":             "48fbb4a4f4de",
	}

	manifest, err := os.ReadFile("testdata/format1/manifest.yaml")
	if err != nil {
		t.Fatal(err)
	}
	s := facts.New("prod")
	run.Decide(s, time.Unix(0, 0), []events.Event{{ID: "request", Data: events.Desired{Manifest: string(manifest)}}})
	if s.Refused != nil {
		t.Fatal(s.Refused.Problems)
	}
	got := map[string]string{"configure": drift.Aim(s, s.Founder(), events.Configure), "cloud-controller": drift.ControllerDigest(s), "init": drift.Blueprint(s, s.Founder())}
	for part, digest := range s.Settings().Digests {
		got[string(part)] = digest
	}
	for _, a := range s.Manifest.Addons {
		got["addon "+a.Name] = events.AddonDigest(a)
	}
	for _, n := range s.Listed() {
		got["id "+n.Name()], got["prepare "+n.Name()] = n.ID, s.Preparation(n, s.Manifest.Kubernetes)
	}

	for _, name := range slices.Sorted(maps.Keys(got)) {
		if got[name] != want[name] {
			t.Errorf("%q: %q, and hosts have %q", name, got[name], want[name])
		}
	}
	if len(got) != len(want) {
		t.Errorf("the manifest gives %d digests, and gave %d", len(got), len(want))
	}
}
