package artifacts

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/events/desired"
)

func TestListFollowsTheManifest(t *testing.T) {
	m, err := desired.Parse([]byte(`
name: prod
kubernetes: 1.34.1
controlPlane: [{address: 203.0.113.11}]
mirrors: {binaries: "https://files.example.com"}
kubeadm: {imageRepository: images.example.com/k8s}
network: {cni: external}
kubeProxy: {mode: none}
etcd: {imageTag: 3.6.7-0}
staticPods:
  vip: {apiVersion: v1, kind: Pod, metadata: {name: vip}, spec: {containers: [{name: vip, image: "vip:1"}]}}
`))
	if err != nil {
		t.Fatal(err)
	}
	listing, names := List(m, "arm64"), map[Kind][]string{}
	for _, a := range listing.Artifacts {
		names[a.Kind] = append(names[a.Kind], strings.TrimPrefix(a.Name, "images.example.com/k8s/"))
	}
	want := []string{"kube-apiserver:v1.34.1", "kube-controller-manager:v1.34.1", "kube-scheduler:v1.34.1", "coredns:v1.12.1", "pause:3.10.1", "etcd:3.6.7-0", "vip:1"}
	if !slices.Equal(names[kindImage], want) {
		t.Errorf("the images are %q, want %q", names[kindImage], want)
	}
	if !slices.Contains(names[kindBinary], "https://files.example.com/release/v1.34.1/bin/linux/arm64/kubelet.sha256") {
		t.Errorf("the binaries are %q", names[kindBinary])
	}
	if len(listing.Notes) != 1 || !strings.Contains(listing.Notes[0], "those of 1.34.3") {
		t.Errorf("for a patch whose tags it does not know, the notes are %q", listing.Notes)
	}
}

func TestARouteAddsItsHops(t *testing.T) {
	m, err := desired.Parse([]byte("{name: prod, kubernetes: 1.37.2, upgrade: {via: [1.35.6]}, controlPlane: [{address: 203.0.113.11}]}"))
	if err != nil {
		t.Fatal(err)
	}
	var listing Listing
	listing.AddRoute(m, desired.Version{Major: 1, Minor: 34, Patch: 3}, "amd64")
	var got []string
	for _, a := range listing.Artifacts {
		if name := strings.TrimPrefix(a.Name, upstream+"/"); strings.HasPrefix(name, "kube-apiserver") || strings.HasPrefix(name, "etcd") {
			got = append(got, name)
		}
	}
	want := "kube-apiserver:v1.35.6 etcd:3.6.6-0 kube-apiserver:v1.36.3 etcd:3.6.8-0 kube-apiserver:v1.37.2 etcd:3.7.0-0 etcd:3.6.16-0"
	if strings.Join(got, " ") != want {
		t.Errorf("got %q, want %s", got, want)
	}
}

// The executor's packages are internal to it, so its source is what can be compared.
func TestTheExecutorInstallsWhatIsListed(t *testing.T) {
	for file, names := range map[string][]string{"host/packages.sh": slices.Concat(debs, rpms), "addons/install_network.go": append([]string{networkPolicy}, flannel...)} {
		source, err := os.ReadFile("../../../../services/executor/internal/" + file)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range names {
			if !strings.Contains(string(source), name) {
				t.Errorf("%s does not name %s", file, name)
			}
		}
	}
}
