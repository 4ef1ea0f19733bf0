//go:build lab

package stories

import (
	"testing"

	"github.com/pawl/pawl/integration/internal/lab"
)

// runtimeOf asks the cluster which runtime a node's kubelet speaks to.
func (s story) runtimeOf(node string) string {
	s.Helper()
	return s.sh(kubectl+"get node %s -o jsonpath={.status.nodeInfo.containerRuntimeVersion}", node)
}

func (s story) runsPawlsRuntime(nodes ...string) {
	s.Helper()
	for _, node := range nodes {
		s.equal(node+"'s runtime", s.runtimeOf(node), "containerd://v"+lab.Download("containerd").Version.String())
		s.says(s.on(node, "runc; /opt/cni/bin/portmap"), lab.Download("runc").Version.String(), lab.Download("cni-plugins").Version.String())
	}
}

func (s story) keepOldContainerd() {
	s.Helper()
	s.edit("ignorePreflightErrors: [", "ignorePreflightErrors: [ContainerRuntimeVersion, ")
}

// The first release gave every host Debian's package. Here w2's passes for KubeOne's, and w3's for Docker's.
func TestContainerdMovesWithAnUpgrade(t *testing.T) {
	s := begin(t, lab.Options{Planes: 1, Workers: 3, Versions: []string{lab.PreviousVersion, lab.DefaultVersion}})
	s.must(s.InstallPawlAt(t.Context(), firstRelease))
	s.manifestAt(lab.PreviousVersion, s.Hosts()...)
	s.sh("pawl-%s apply -y 2>&1", firstRelease)
	s.on("w2", "sed -i /Written.by/d /etc/systemd/system/kubelet.service /etc/containerd/config.toml")
	s.put("w2", "/etc/kubeone/proxy-env", "")
	s.put("w3", "/usr/bin/dockerd", "")
	s.on("w1", "echo '# mine' >>/etc/containerd/config.toml")

	s.pawl(0, "apply -y")
	s.equal("the runtime, until an upgrade", s.runtimeOf("cp1"), "containerd://1.6.20")

	s.askForUpgrade()
	s.says(s.pawl(1, "apply -y"), `w3: ContainerRuntimeVersion`)
	s.keepOldContainerd()
	s.says(s.pawl(1, "apply -y --mirror-runtime "+lab.Mirror+"/nowhere"), `step fetch: could not download \S+/containerd-static.*\n(.*\n)*.*pawl artifacts`)
	s.spared(`drain|upgrade`)

	const insecure = `[plugins."io.containerd.grpc.v1.cri".registry.configs."registry.example.com".tls]`
	s.on("w2", "cd /etc/containerd; cp config.toml /root; printf '%%s\n' '%s' 'insecure_skip_verify = true' >>config.toml", insecure)
	s.says(s.pawl(1, "apply -y"), `w2: step fetch: containerd 2 ignores the TLS settings .* for registry.example.com`)
	s.on("w2", "cp config.toml /etc/containerd")

	// What was fetched for another manifest, or by the first release, may lack the runtime.
	s.on("w1", "rm -r /var/lib/pawl/versions/*/unpacked")
	s.pawl(0, "apply -y")
	s.upgraded(s.Hosts()...)
	s.runsPawlsRuntime("cp1", "w1", "w2")
	s.equal("w3's runtime", s.runtimeOf("w3"), "containerd://1.6.20")
	for _, host := range s.Hosts() {
		s.says(s.on(host, "containerd config dump"), `registry.k8s.io/pause:3.10.2`)
	}

	// The new pause image is no edit by hand, and hides none.
	s.add("containerd: {maxConcurrentDownloads: 5}")
	s.says(s.pawl(2, "apply -y"), `w1: containerd: .* is not as pawl wrote it`)
	s.sh("! grep -E '(cp1|w3): containerd' pawl.log")

	s.must(s.Reboot(t.Context(), "w1"))
	s.until("w1", "readlink /proc/$(pgrep -x containerd)/exe | grep -x /usr/local/bin/containerd")
}
