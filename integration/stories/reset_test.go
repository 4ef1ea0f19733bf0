//go:build lab

package stories

import (
	"testing"

	"github.com/pawl/pawl/integration/internal/lab"
)

func TestReset(t *testing.T) {
	s := begin(t, lab.Options{Planes: 1, Workers: 1})
	s.manifest(s.Hosts()...)
	s.pawl(0, "apply -y")
	s.sh(kubectl + "create namespace old")
	identity := s.identity("cp1")
	s.on("w1", "mkdir -p /var/lib/cni/networks/pods /etc/cni/net.d && touch /var/lib/cni/networks/pods/10.244.1.2 /etc/cni/net.d/10-pawl-flannel.conflist")

	s.says(s.sh("echo yes | pawl reset 2>&1; echo exit $?"), `not approved`, `exit 3`)
	s.healthy(s.Hosts()...)
	s.sh("echo lab | pawl reset")
	s.ran("w1 reset", "cp1 reset")
	for _, host := range s.Hosts() {
		s.equal("files on "+host, s.on(host, "find /etc/kubernetes /var/lib/{etcd,kubelet,cni} /etc/cni -type f 2>/dev/null; true"), "")
		s.equal("programs on "+host, s.on(host, "pgrep -l '^(etcd|kube)'; true"), "")
	}
	s.on("cp1", "grep 'received signal; shutting down' /var/log/lab/pods/etcd-*")
	s.pawl(0, "reset -y")
	s.ran()

	s.pawl(0, "apply -y")
	s.healthy(s.Hosts()...)
	s.equal("old namespaces", s.sh(kubectl+"get namespace old --ignore-not-found"), "")
	if s.identity("cp1") == identity {
		t.Error("the new cluster has the old one's identity")
	}
	s.pawl(0, "reset -y")
	s.matchesModel()
}

func TestResetStopsAtAMount(t *testing.T) {
	const volume = "/var/lib/kubelet/pods/db/volumes/my data"
	s := begin(t, lab.Options{Planes: 1, Hosts: map[string]lab.HostOptions{"cp1": {Tmpfs: map[string]string{volume: "1m"}}}})
	s.manifest("cp1")
	s.pawl(0, "apply -y")
	s.on("cp1", "echo precious >%q", volume+"/rows")

	s.says(s.pawl(1, "reset -y"), `cp1: step reset: `+volume+` is still mounted`)
	s.equal("the data", s.on("cp1", "cat %q", volume+"/rows"), "precious")
	s.on("cp1", "test -d /var/lib/etcd/member")
}
