package probe

import (
	"fmt"
	"testing"

	"github.com/pawl/pawl/events/desired"
)

// Control planes keep these across releases, so the samples never change.
func TestStoredCopiesOfTheManifest(t *testing.T) {
	m, err := desired.Parse([]byte("name: prod\nkubernetes: 1.35.4\ncontrolPlane: [{address: 203.0.113.11}]\nkubelet: {maxPods: 60}"))
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range []string{
		"3c1f0e5a77b2\n" + `{"mirrors":{"binaries":"https://dl.k8s.io"},"kubelet":{"maxPods":50}}`,
		"9d04b1c6e8aa\n" + `{"apiVersion":"pawl/v1","kind":"Cluster","name":"prod","kubernetes":"1.34.3","endpoint":{"port":6443},` +
			`"network":{"pods":"10.244.0.0/16","services":"10.96.0.0/12","cni":"flannel"},` +
			`"mirrors":{"binaries":"https://dl.k8s.io"},"kubelet":{"maxPods":50},"rollout":{"maxUnavailable":"1","drainTimeout":"10m"}}`,
	} {
		before, ok := lastApplied([]byte(file), m.Applied(), desired.Version{Major: 1, Minor: 34, Patch: 3})
		changes, _ := desired.DiffSettings(before, m.Applied())
		if got, want := fmt.Sprint(changes), "[kubelet.maxPods: 50 -> 60 kubernetes: 1.34.3 -> 1.35.4]"; !ok || got != want {
			t.Errorf("got %s, want %s, from %s", got, want, file)
		}
	}
}
