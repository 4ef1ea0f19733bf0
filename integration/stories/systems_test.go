//go:build lab

package stories

import (
	"testing"

	"github.com/pawl/pawl/integration/internal/lab"
)

func TestDebian13(t *testing.T) {
	s := begin(t, lab.Options{Planes: 1, Workers: 1, Debian: "trixie", Versions: []string{lab.PreviousVersion, lab.DefaultVersion}})
	s.on("cp1", "echo 'MaxSessions 1' >/etc/ssh/sshd_config.d/strict.conf; systemctl restart ssh")
	s.until("cp1", "ss -Hltn | grep :22")
	s.wholeLife("grep trixie /etc/os-release")
}

// Ubuntu has uutils in place of GNU's coreutils from 26.04.
func TestUutils(t *testing.T) {
	s := begin(t, lab.Options{Planes: 1, Workers: 1, Debian: "forky", Versions: []string{lab.PreviousVersion, lab.DefaultVersion}})
	for _, host := range s.Hosts() {
		s.on(host, "ln -s /usr/lib/cargo/bin/coreutils/* /usr/local/sbin")
	}
	s.wholeLife("sync --version | grep uutils")
}

// wholeLife takes a cluster through most of pawl's scripts for hosts. The proof is a hook, which shows what those run on.
func (s story) wholeLife(proof string) {
	s.Helper()
	s.manifestAt(lab.PreviousVersion, "cp1", "w1")
	s.add("rollout: {beforeDrain: " + proof + "}")
	s.edit("mirrors: {", "mirrors: {push: true, ")
	s.on("w1", "swapon /swapfile; echo '/swapfile none swap sw 0 0' >>/etc/fstab")
	s.pawl(0, "apply -y")
	s.add("kubelet: {maxPods: 99}\nscheduler: {extraArgs: {v: '2'}}\ncontainerd: {maxConcurrentDownloads: 5}")
	s.pawl(0, "apply -y")
	s.askForUpgrade()
	s.pawl(0, "apply -y")
	s.upgraded("cp1", "w1")
	s.pawl(0, "certs renew -y")
	s.pawl(0, "reboot -y w1")

	s.write("before")
	backup := s.pawl(0, "backup --to backups --recipient "+s.ageKey("key.txt"))
	s.write("after")
	s.pawl(0, s.restoreCommand(backup)+" -y")
	s.healthy("cp1", "w1")
	s.equal("objects", s.configMaps(), "before")

	s.pawl(0, "reset -y")
	s.on("cp1", "! ls /var/lib/etcd/member /etc/kubernetes/pki/ca.key")
}
