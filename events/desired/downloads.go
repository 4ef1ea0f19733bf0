package desired

import (
	"cmp"
	"fmt"
)

const (
	defaultBinaries = "https://dl.k8s.io"
	defaultRuntime  = "https://github.com"
)

// Architectures are those that pawl installs on.
var Architectures = []string{"amd64", "arm64"}

// A Download is a program, or an archive of programs, that a host may need.
type Download struct {
	Name    string
	Version Version
	// Checksums is the URL of the file that has its SHA-256.
	URL, Checksums string
}

// Downloads returns those of a Kubernetes release and of its container runtime, for one architecture.
func (m Mirrors) Downloads(kubernetes Version, arch string) []Download {
	var all []Download
	for _, program := range []string{"kubeadm", "kubelet", "kubectl"} {
		url := fmt.Sprintf("%s/release/v%s/bin/linux/%s/%s", m.Binaries, kubernetes, arch, program)
		all = append(all, Download{program, kubernetes, url, url + ".sha256"})
	}
	release := func(repository string, v Version) string {
		return fmt.Sprintf("%s/%s/releases/download/v%s/", m.runtime(), repository, v)
	}
	// The other build of containerd needs a newer C library than RHEL 9 has.
	containerd := release("containerd/containerd", containerdVersion) + fmt.Sprintf("containerd-static-%s-linux-%s.tar.gz", containerdVersion, arch)
	runc := release("opencontainers/runc", runcVersion) + "runc."
	plugins := release("containernetworking/plugins", cniPluginsVersion) + fmt.Sprintf("cni-plugins-linux-%s-v%s.tgz", arch, cniPluginsVersion)
	return append(all,
		Download{"containerd", containerdVersion, containerd, containerd + ".sha256sum"},
		Download{"runc", runcVersion, runc + arch, runc + "sha256sum"},
		Download{"cni-plugins", cniPluginsVersion, plugins, plugins + ".sha256"})
}

// runtime keeps hosts that have a mirror from going to the internet unasked.
func (m Mirrors) runtime() string {
	if m.Binaries == defaultBinaries {
		return cmp.Or(m.Runtime, defaultRuntime)
	}
	return cmp.Or(m.Runtime, m.Binaries)
}
