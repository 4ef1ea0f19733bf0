package host

import (
	"testing"

	"github.com/pawl/pawl/events/desired"
)

func TestRetag(t *testing.T) {
	for image, want := range map[string]string{
		"registry.k8s.io/etcd:3.6.8-1":            "registry.k8s.io/etcd:3.6.16-0",
		"example.com:5000/etcd:v3.6.8":            "example.com:5000/etcd:v3.6.16",
		"registry.k8s.io/etcd:3.6.8-0@sha256:abc": "registry.k8s.io/etcd:3.6.16-0",
		"registry.k8s.io/etcd:3.7.0-0":            "",
		"example.com/etcd:3.6.8-vendor.2":         "",
		"example.com/etcd@sha256:abc":             "",
	} {
		if got, ok := retag(image, desired.Version{Major: 3, Minor: 6, Patch: 16}); ok != (want != "") || ok && got != want {
			t.Errorf("%s: got %q and %t, want %q", image, got, ok, want)
		}
	}
}
