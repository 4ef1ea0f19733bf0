package fitness

import (
	"testing"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

func TestAnUpgradeChecksAContainerdThatItMayNotMove(t *testing.T) {
	for name, tt := range map[string]struct {
		containerd   string
		kubeletMinor int
		manifest     desired.Cluster
		refusedBy    string
	}{
		"too old":           {containerd: "2.2.10", kubeletMinor: 36, refusedBy: "ContainerRuntimeVersion"},
		"supported":         {containerd: "2.4.1", kubeletMinor: 36},
		"a patch release":   {containerd: "2.2.10", kubeletMinor: 37},
		"opted in":          {containerd: "1.5.9", kubeletMinor: 36, manifest: desired.Cluster{Containerd: desired.Containerd{Upgrade: true}}},
		"waived":            {containerd: "1.7.24", kubeletMinor: 36, manifest: ignoring("containerruntimeversion")},
		"past every waiver": {containerd: "1.5.9", kubeletMinor: 36, manifest: ignoring("all"), refusedBy: "CRI"},
	} {
		tt.manifest.Kubernetes = desired.Version{Major: 1, Minor: 37, Patch: 2}
		seen := &events.HostObserved{
			Node:   &events.NodeFacts{Version: desired.Version{Major: 1, Minor: tt.kubeletMinor}},
			System: events.System{Obstacles: []events.Obstacle{{Kind: events.ForeignContainerd, Name: tt.containerd}}},
		}
		var refusedBy string
		for _, b := range ToUpgrade(seen, &tt.manifest) {
			refusedBy += b.Check
		}
		if refusedBy != tt.refusedBy {
			t.Errorf("%s: refused by %q, want %q", name, refusedBy, tt.refusedBy)
		}
	}
}

func ignoring(check string) desired.Cluster {
	return desired.Cluster{Kubeadm: desired.Kubeadm{IgnorePreflightErrors: []string{check}}}
}
