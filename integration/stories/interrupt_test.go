//go:build lab

package stories

import (
	"testing"

	"github.com/pawl/pawl/integration/internal/lab"
)

func TestPawlKilled(t *testing.T) {
	s := begin(t, lab.Options{Planes: 1, Workers: 1})
	s.manifest(s.Hosts()...)
	s.watchKubeadm()
	s.trap("cp1")
	s.trap("w1")

	apply := s.launch("apply", "apply -y")
	s.trapped("cp1")
	apply.kill()

	apply = s.launch("apply", "apply -y")
	apply.prints(`cp1 .* init had already started: attached`)
	s.release("cp1")
	s.trapped("w1")
	apply.kill()
	s.ran("cp1 finish-init", "install-network", "w1 join")

	apply = s.launch("apply", "apply -y")
	apply.prints(`w1 .* join had already started: attached`)
	s.release("w1")
	apply.exits(0)
	s.ran("revoke-tokens")
	s.healthy(s.Hosts()...)
	s.pawl(0, "audit --verify")
	s.matchesModel()
}

// At the first kill, admin.conf is written, and the API is not up.
func TestKubeadmKilled(t *testing.T) {
	s := begin(t, lab.Options{Planes: 2, Workers: 1})
	s.manifest(s.Hosts()...)
	s.watchKubeadm()
	s.trap("cp1")
	s.trap("w1")
	apply := s.launch("apply", "apply -y")

	s.trapped("cp1")
	ca := s.on("cp1", "test -e /etc/kubernetes/admin.conf && cat /etc/kubernetes/pki/ca.crt")
	s.on("cp1", "pkill -KILL -x kubeadm")

	// kubeadm prints this once it has promoted the member, and has seconds of work left.
	s.until("cp2", "grep 'Waiting for the new etcd member' /var/lib/pawl/jobs/*/output && pkill -STOP -x kubeadm")
	s.equal("etcd members", s.members("cp1"), "2 of 2 vote")
	s.on("cp2", "pkill -KILL -x kubeadm")

	s.trapped("w1")
	s.on("w1", "pkill -KILL -x kubeadm")

	s.says(apply.exits(0), `cp1 .* init failed \(uncertain\): it was killed by signal 9`)
	s.equal("the init", s.among(`^cp1|network`), "cp1 prepare, cp1 init, cp1 init, cp1 finish-init, install-network")
	s.equal("cp2's join", s.among(`^cp2`), "cp2 prepare, cp2 join, cp2 undo-join, cp2 join")
	s.equal("w1's join", s.among(`^w1`), "w1 prepare, w1 join, w1 undo-join, w1 join")
	s.healthy(s.Hosts()...)
	s.equal("the CA", s.on("cp1", "cat /etc/kubernetes/pki/ca.crt"), ca)
	s.matchesModel()
}

// One host loses power in mid-step, and the other's link stalls.
func TestHostCutInMidStep(t *testing.T) {
	s := begin(t, lab.Options{Planes: 1, Workers: 1})
	s.manifest(s.Hosts()...)
	s.trap("cp1")
	s.trap("w1")
	apply := s.launch("apply", "apply -y")

	s.trapped("cp1")
	s.on("cp1", "pkill -STOP -f '^sshd: ops'")
	apply.prints(`cp1 .* init: the connection was lost; reconnecting`)
	s.release("cp1")

	s.trapped("w1")
	s.must(s.Reboot(t.Context(), "w1"))
	apply.exits(0)
	s.equal("steps", join(s.steps()[2:]), "cp1 init, cp1 finish-init, install-network, w1 join, w1 undo-join, w1 join")
	s.healthy(s.Hosts()...)
	s.matchesModel()
}

func TestStateLost(t *testing.T) {
	s := begin(t, lab.Options{Planes: 1, Workers: 1})
	s.manifest(s.Hosts()...)
	s.watchKubeadm()
	s.trap("cp1")
	apply := s.launch("apply", "apply -y")
	s.trapped("cp1")
	apply.kill()

	s.sh("rm -r .pawl")
	apply = s.launch("apply", "apply -y")
	apply.prints(`taking over from run`)
	apply.prints(`init, started by an earlier run, is still running`)
	s.release("cp1")
	apply.exits(0)
	s.ran("cp1 finish-init", "install-network", "w1 join")
	s.healthy(s.Hosts()...)

	identity, cp1, w1 := s.identity("cp1"), s.on("cp1", processes), s.on("w1", processes)
	s.sh("rm -r .pawl lab-kubeconfig")
	s.pawl(0, "apply")
	s.ran()
	s.healthy(s.Hosts()...)
	s.equal("the cluster's identity", s.identity("cp1"), identity)
	s.equal("cp1's processes", s.on("cp1", processes), cp1)
	s.equal("w1's processes", s.on("w1", processes), w1)
	s.says(s.pawl(0, "audit --node w1"), `(?s)pending -> joined.*joined -> healthy`)

	s.sh("rm -r .pawl")
	s.add("network: {pods: 10.100.0.0/16, services: 10.101.0.0/16}")
	s.says(s.pawl(2, "apply -y"),
		`network.pods: it is 10.244.0.0/16 in the running cluster, and the manifest asks for 10.100.0.0/16`,
		`network.services: it is 10.96.0.0/12 in the running cluster, and the manifest asks for 10.101.0.0/16`)
}
