//go:build lab

package stories

import (
	"testing"

	"github.com/pawl/pawl/integration/internal/lab"
)

// holdKubeOnesEtcdFlags stores them as KubeOne does, with a gate of kubeadm's that a later release removes, and puts them in force.
func (s story) holdKubeOnesEtcdFlags(planes ...string) {
	s.Helper()
	s.put(planes[0], "store.sh", `set -e
`+admin+`-n kube-system get configmap kubeadm-config -o jsonpath={.data.ClusterConfiguration} | sed 's/^  local:/&\
    extraArgs:\
    - {name: experimental-compact-hash-check-enabled, value: "true"}\
    - {name: experimental-corrupt-check-time, value: 240m}\
    - {name: experimental-initial-corrupt-check, value: "true"}/' >ClusterConfiguration
echo 'featureGates: {ControlPlaneKubeletLocalMode: true}' >>ClusterConfiguration
`+admin+`-n kube-system create configmap kubeadm-config --from-file ClusterConfiguration --dry-run=client -o yaml | `+admin+`replace -f -`)
	s.on(planes[0], "bash store.sh")
	for _, host := range planes {
		// etcd refuses the last of them beside kubeadm's gate for the same check.
		s.on(host, `sed -i 's/- --feature-gates=InitialCorruptCheck=true/- --experimental-compact-hash-check-enabled=true\n`+
			`    - --experimental-corrupt-check-time=240m\n    - --experimental-initial-corrupt-check=true/' /etc/kubernetes/manifests/etcd.yaml`)
		s.until(host, "pgrep -f '^etcd.*experimental-initial' && "+etcdctl+"endpoint health --cluster")
	}
}

func TestSeveralMinors(t *testing.T) {
	const first = "1.34.3"
	s := begin(t, lab.Options{Planes: 3, Workers: 2, Versions: []string{first, "1.35.4", lab.PreviousVersion, lab.DefaultVersion}})
	s.manifestAt(first, fiveHosts...)
	s.says(s.pawl(0, "apply -y"), `Kubernetes 1.34 reached its end of life`)
	s.holdKubeOnesEtcdFlags("cp1", "cp2", "cp3")
	s.on("w1", "grep pod-infra-container-image /var/lib/kubelet/kubeadm-flags.env")
	s.deploy("web", 2, 1)
	identity := s.identity("cp1")
	s.edit(first, lab.DefaultVersion)

	s.Log("so that no hop is made in vain, a pin that would hold etcd back is refused")
	const repin = admin + "-n kube-system get configmap kubeadm-config -o yaml | sed '%s' | " + admin + "replace -f -"
	s.on("cp1", repin, `s/^      local:/&\n        imageTag: 3.6.5-0/`)
	s.says(s.pawl(2, "apply -y"), `etcd-version: .* stored configuration pins 3.6.5`)
	s.on("cp1", repin, "/imageTag: 3.6.5-0/d")

	s.Log("a flag of the operator's that the last kubelet lacks is named before the first hop")
	s.on("w2", "echo KUBELET_EXTRA_ARGS=--containerd=/run/containerd/containerd.sock >/etc/default/kubelet; systemctl restart kubelet")
	s.says(s.pawl(1, "apply -y"), `w2: step (check-)?fetch: kubelet v`+lab.DefaultVersion+` would not start: unknown flag: --containerd`)
	s.spared(`snapshot|upgrade`)
	s.on("w2", "rm /etc/default/kubelet; systemctl restart kubelet")

	stop := s.keepWriting()
	apply := s.launch("apply", "apply -y")
	apply.prints(`route of the control planes: 1.35.4 -> 1.36.3 -> etcd 3.6.16 -> 1.37.2`)
	s.until("cp2", "grep -x 'upgrade-plane begun 1.36.3' /var/lib/pawl/operation")
	apply.kill()
	s.equal("until the kill", s.among(`snapshot|upgrade|drain`),
		"cp1 snapshot, cp1 upgrade-plane, cp2 upgrade-plane, cp3 upgrade-plane, cp1 snapshot, cp1 upgrade-plane, cp2 upgrade-plane")

	s.sh("rm -r .pawl")
	s.pawl(0, "apply -y")
	s.wroteThroughout(stop())
	s.says(s.among(`snapshot|upgrade-(etcd|plane)`), `^(cp2 upgrade-plane, )?cp3 upgrade-plane, `+
		`cp1 snapshot, cp1 upgrade-etcd, cp2 upgrade-etcd, cp3 upgrade-etcd, cp1 snapshot, cp1 upgrade-plane, cp2 upgrade-plane, cp3 upgrade-plane$`)
	s.equal("drains", s.among(`drain`), "cp1 drain, cp2 drain, cp3 drain, w1 drain, w2 drain")
	s.upgraded(fiveHosts...)
	s.equal("the cluster's identity", s.identity("cp1"), identity)
	s.equal("snapshots", s.on("cp1", "cd /var/lib/pawl/snapshots; echo *"), "before-etcd-v3.6.16.db before-v1.35.4.db before-v1.36.3.db before-v1.37.2.db")
	for _, host := range fiveHosts[:3] {
		s.says(s.on(host, "pgrep -af ^etcd"), ` --corrupt-check-time=240m`, ` --feature-gates=CompactHashCheck=true,InitialCorruptCheck=true`)
	}
	s.pawl(0, "plan --check")
}

// With one control plane, an etcd that does not come back takes the API with it.
func TestEtcdStepIsUndone(t *testing.T) {
	s := upgradable(t, lab.Options{Planes: 1}, "etcd: {extraArgs: {experimental-corrupt-check-time: 4h}}", "cp1")
	s.askForUpgrade()
	s.add("upgrade: {etcdVia: [3.6.40]}")
	s.says(s.pawl(1, "apply -y"), `cp1: step fetch: could not pull registry.k8s.io/etcd:3.6.40-0`)

	s.edit("3.6.40", "3.6.13")
	s.on("cp1", "echo etcd:3.6.13 >/etc/lab/vanished-images")
	apply := s.launch("apply", "apply -y")
	s.until("cp1", "grep etcd:3.6.13 /etc/kubernetes/manifests/etcd.yaml && ! pgrep -x etcd")
	apply.kill()
	s.must(s.Reboot(t.Context(), "cp1"))

	s.edit("3.6.13", "3.6.14")
	s.pawl(0, "apply -y")
	s.equal("steps", s.among(`roll-back|upgrade`), "cp1 roll-back, cp1 upgrade-etcd, cp1 upgrade-plane, cp1 upgrade-kubelet")
	s.upgraded("cp1")

	s.Log("the manifest's flag keeps its meaning, and can still be taken back")
	s.on("cp1", "pgrep -f '^etcd.* --corrupt-check-time=4h'")
	s.edit("{experimental-corrupt-check-time: 4h}", "{}")
	s.pawl(0, "apply -y")
	s.on("cp1", "! pgrep -af '^etcd.*corrupt-check-time'")
}
