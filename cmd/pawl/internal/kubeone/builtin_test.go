package kubeone

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pawl/pawl/events/desired"
)

// withCopy converts a manifest that has one folder of add-ons, with params if there are any.
func withCopy(t *testing.T, folder, params, more string) *Result {
	t.Helper()
	dir := t.TempDir()
	check(t, os.MkdirAll(filepath.Join(dir, "addons", folder), 0o700))
	check(t, os.WriteFile(filepath.Join(dir, "addons", folder, "pod.yaml"), []byte(`image: {{ .InternalImages.Get "Agent" }}`), 0o600))
	manifest := small + more + "\naddons: {path: addons, addons: [{name: " + folder + ", params: {" + params + "}}]}"
	result, err := Convert(Input{Manifest: tree(t, manifest), Dir: dir})
	check(t, err)
	return result
}

const pin = "image.Agent: agent"

func TestAStandInIsAppliedOnlyOnceItsImagesArePinned(t *testing.T) {
	left := withCopy(t, "cni-canal", "IFACE: eth1", "")
	wantError(t, left.Warnings, "whole name in the params image.Agent")
	if len(left.Cluster.Addons) != 0 || left.Cluster.Network.CNI != desired.Auto {
		t.Errorf("it gives %s", encode(left.Cluster))
	}
	kept := withCopy(t, "cni-canal", pin, "")
	check(t, kept.Err())
	if len(kept.Cluster.Addons) != 1 || kept.Cluster.Network.CNI != desired.External || strings.Contains(kept.Warnings.Error(), "Canal") {
		t.Errorf("it gives %s, with the warnings %v", encode(kept.Cluster), kept.Warnings)
	}
}

func TestACopyGetsWhatOnlyKubeOnesManifestSays(t *testing.T) {
	for _, tt := range []struct{ folder, more, want string }{
		{"cni-canal", "", `"kubeone.canalMTU":"1450"`},
		{"cni-canal", "clusterNetwork: {cni: {canal: {mtu: 1300}}}", `"kubeone.canalMTU":"1300"`},
		{"cni-canal", "      operatingSystem: rhel", `"iptablesBackend":"NFT"`},
		{"cni-cilium", "clusterNetwork: {cni: {cilium: {}}}", `"kubeone.cilium":"none"`},
		{"cni-cilium", "clusterNetwork: {cni: {cilium: {kubeProxyReplacement: strict, enableHubble: true}}}", `"kubeone.cilium":"enableHubble,kubeProxyReplacement"`},
		{"default-storage-class", "cloudProvider: {aws: {}}", `"kubeone.provider":"aws"`},
		{"csi-hetzner", "cloudProvider: {hetzner: {}}", `"params":{"image.Agent":"agent"}`},
	} {
		result := withCopy(t, tt.folder, pin, tt.more)
		check(t, result.Err())
		if got := string(encode(result.Plain.Addons)); !strings.Contains(got, tt.want) {
			t.Errorf("%s with %q gives %s, want %s", tt.folder, tt.more, got, tt.want)
		}
	}
}

func TestACopyThatWouldChangeTheClusterIsRefused(t *testing.T) {
	for _, tt := range []struct{ folder, more, want string }{
		{"cni-cilium", "", "a cluster has one network plugin"},
		{"cni-canal", "cloudProvider: {hetzner: {}}", "needs the param IFACE_REGEX"},
		{"csi-openstack-cinder", "caBundle: text", "would lose the CA bundle"},
		{"csi-hetzner", "cloudProvider: {hetzner: {}, secretProviderClassName: vault}", "would lose the secrets-store volume"},
	} {
		wantError(t, withCopy(t, tt.folder, pin, tt.more).Err(), tt.want)
	}
}
