//go:build lab

package stories

import (
	"testing"

	"github.com/pawl/pawl/integration/internal/lab"
)

func TestMemberDown(t *testing.T) {
	const halted = `halted: continue-after-unhealthy`
	s := upgradable(t, lab.Options{Planes: 4}, "", "cp1", "cp2", "cp3")
	identity := s.identity("cp1")
	s.must(s.Off(t.Context(), "cp3"))

	s.manifestAt(lab.PreviousVersion, "cp1", "cp2", "cp3", "cp4")
	s.says(s.pawl(3, "apply -y --timeout 10s"), halted, `cp3: ssh`)
	s.ran("cp4 prepare")

	s.manifestAt(lab.PreviousVersion, "cp1", "cp3")
	s.says(s.pawl(3, "apply -y --timeout 10s --prune cp2"), halted, `without cp2, 1 of 2 etcd voters would serve, and a quorum is 2`)
	s.ran()

	s.manifest("cp1", "cp2", "cp3")
	s.says(s.pawl(3, "apply -y --timeout 10s"), halted, `cp3: ssh`)
	s.says(s.pawl(3, "apply -y --timeout 10s --waive ssh:cp3 --reason urgent"), halted, `without cp1, 1 of 3 etcd voters would serve`)
	s.spared(`upgrade|drain`)
	s.says(s.pawl(2, "apply -y --waive quorum:cp1 --reason urgent"), `cannot be waived`)

	// The host comes back blank, with a new SSH key. The halted upgrade follows the repair.
	s.must(s.Wipe(t.Context(), "cp3"))
	s.pawl(0, "apply -y --replace cp3")
	s.equal("steps", s.among(`join|upgrade-plane`), "cp3 undo-join, cp3 join, cp1 upgrade-plane, cp2 upgrade-plane, cp3 upgrade-plane")
	s.upgraded("cp1", "cp2", "cp3")
	s.equal("the cluster's identity", s.identity("cp3"), identity)

	// A dead member can also give way to a successor.
	s.must(s.Off(t.Context(), "cp1"))
	s.manifest("cp2", "cp3", "cp4")
	s.pawl(0, "apply -y --replace cp1")
	s.equal("steps", s.among(`leave|remove|join`), "cp1 leave-etcd, cp1 remove, cp4 join")
	s.healthy("cp2", "cp3", "cp4")
}

func TestShrink(t *testing.T) {
	s := begin(t, lab.Options{Planes: 3})
	s.manifest(s.Hosts()...)
	s.pawl(0, "apply -y")
	identity := s.identity("cp3")

	// The first control plane leads etcd, and the log is lost.
	s.manifest("cp3")
	s.sh("rm -r .pawl")
	s.says(s.pawl(2, "apply -y --prune cp9"), `the cluster has no node "cp9"`)
	stop := s.keepWriting()
	s.pawl(0, "apply -y --prune cp1 cp2")
	s.wroteThroughout(stop())
	s.ran("cp1 drain", "cp1 leave-etcd", "cp1 reset", "cp1 remove", "cp2 drain", "cp2 leave-etcd", "cp2 reset", "cp2 remove")
	s.healthy("cp3")
	s.equal("the cluster's identity", s.identity("cp3"), identity)
	s.on("cp1", "test ! -e /var/lib/etcd/member && ! pgrep '^(etcd|kube)'")

	s.pawl(0, "apply -y --prune cp1 cp2")
	s.ran()
	s.matchesModel()
}

func TestRepair(t *testing.T) {
	s := begin(t, lab.Options{Planes: 1, Workers: 2})
	s.manifest(s.Hosts()...)
	s.pawl(0, "apply -y")

	s.on("w1", "systemctl stop kubelet containerd")
	s.edit("name: w2}", "name: w2, labels: {later: 'yes'}}")
	s.says(s.pawl(5, "plan --check"), `w1 +restart +containerd is inactive`)
	s.pawl(0, "apply -y --only repair")
	s.ran("w1 restart")
	s.healthy(s.Hosts()...)

	// A restart does not cure this. With two nodes so, the policy suspects a common cause.
	const ruin = "cp /var/lib/kubelet/config.yaml /root; echo nonsense >/var/lib/kubelet/config.yaml; systemctl restart kubelet"
	s.on("w1", ruin)
	s.on("w2", ruin)
	s.add("remediation: {after: 5s, maxNodes: 1}")
	s.says(s.pawl(3, "apply -y --timeout 20s"), `2 nodes are unhealthy, more than remediation.maxNodes`)
	s.spared(`drain|reset`)

	s.on("w2", "cp config.yaml /var/lib/kubelet; systemctl restart kubelet")
	s.pawl(0, "apply -y")
	s.equal("steps on w1", s.among(`^w1`), "w1 restart, w1 drain, w1 reset, w1 remove, w1 join")
	s.healthy(s.Hosts()...)

	s.pawl(0, "apply -y --replace w2")
	s.ran("w2 drain", "w2 reset", "w2 remove", "w2 join", "w2 label")
	s.healthy(s.Hosts()...)
}
