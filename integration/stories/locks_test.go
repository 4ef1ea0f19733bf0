//go:build lab

package stories

import (
	"testing"

	"github.com/pawl/pawl/integration/internal/lab"
)

// holdingHook keeps a node's turn in mid-step until the story releases the host.
const holdingHook = "rollout: {beforeDrain: 'touch /root/trapped; while [ -e /root/trapped ]; do sleep 0.1; done'}"

func TestPauseAndLockHoldEveryStateFolder(t *testing.T) {
	s := begin(t, lab.Options{Planes: 1, Workers: 1})
	s.manifest(s.Hosts()...)
	s.pawl(0, "apply -y")

	s.afresh(0, "pause --reason maintenance")
	s.edit("name: w1}", "name: w1, labels: {disk: ssd}}")
	for _, command := range []string{"apply", "reboot"} {
		s.says(s.afresh(3, command+" -y --timeout 3s"), `halted: paused`, `maintenance`)
		s.ran()
	}
	s.afresh(0, "resume")
	s.afresh(0, "apply -y")
	s.ran("w1 label")

	s.Log("a copy of a state folder is another store")
	s.add(holdingHook)
	reboot := s.launch("reboot", "reboot -y w1")
	s.trapped("w1")
	s.sh("cp -a .pawl copy")
	s.says(s.pawl(4, "apply -y --state copy"), `is locked by run`)
	s.release("w1")
	reboot.exits(0)
	s.healthy(s.Hosts()...)
}

func TestFullHost(t *testing.T) {
	s := begin(t, lab.Options{Planes: 1, Workers: 2, Hosts: map[string]lab.HostOptions{"w1": {Tmpfs: map[string]string{"/var/lib/pawl": "16m"}}}})
	s.manifest("cp1", "w1")
	s.pawl(0, "apply -y")
	s.on("w1", "! cat /dev/zero >/var/lib/pawl/ballast")

	s.manifest(s.Hosts()...)
	s.says(s.pawl(0, "apply -y"), `w1: no step can run on the host: /var/lib/pawl is full`)
	s.healthy(s.Hosts()...)
	s.says(s.pawl(3, "reboot -y w1 --timeout 3s"), `w1: lock: .*is full\n.*make room`)

	s.manifest("cp1", "w2")
	s.says(s.pawl(0, "apply -y --prune w1"), `w1: removed from the cluster, but the host was not cleaned`)
	s.healthy("cp1", "w2")
}

func TestControlPlaneFailsInMidStep(t *testing.T) {
	s := begin(t, lab.Options{Planes: 3})
	s.manifest(s.Hosts()...)
	s.pawl(0, "apply -y")

	s.Log("another member freezes just as the leaver's API server is stopped")
	s.put("cp3", "/usr/local/sbin/rm", `#!/bin/bash
if [[ $* == *manifests/kube-apiserver.yaml ]] && mv /root/trap /root/trapped 2>/dev/null; then
	while [[ -e /root/trapped ]]; do sleep 0.1; done
fi
exec /bin/rm "$@"
`)
	s.on("cp3", "touch trap")
	s.manifest("cp1", "cp2")
	s.sh("rm -r .pawl")
	prune := s.launch("prune", "apply -y --prune cp3 --timeout 10s")
	s.trapped("cp3")
	s.on("cp2", "pkill -STOP -x etcd")
	s.release("cp3")
	output := prune.exits(3)
	s.says(output, `backed off, as the other control planes cannot do without cp3; etcd on cp2 does not answer`)
	s.equal("talk of a hairpin", s.sh("grep -c hairpin prune.log; true"), "0")
	s.until("cp3", admin+"--server https://"+s.Address("cp3")+":6443 create configmap with-quorum")
	s.equal("etcd members", s.members("cp1"), "3 of 3 vote")
	s.on("cp2", "pkill -CONT -x etcd")

	s.Log("a control plane loses its power for good in mid-step")
	s.manifest(s.Hosts()...)
	s.add(holdingHook)
	reboot := s.launch("reboot", "reboot -y cp3")
	s.trapped("cp3")
	reboot.kill()
	s.must(s.Off(t.Context(), "cp3"))
	s.manifest("cp1", "cp2")
	s.says(s.pawl(0, "apply -y --prune cp3"), `abandoned, since its host does not answer`)
	s.healthy("cp1", "cp2")
}
