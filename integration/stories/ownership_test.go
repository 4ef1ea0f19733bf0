//go:build lab

package stories

import (
	"strings"
	"testing"

	"github.com/pawl/pawl/integration/internal/lab"
)

// afresh runs pawl with an empty state folder, as a CI job does.
func (s story) afresh(code int, args string) string {
	s.Helper()
	s.sh("rm -rf .pawl")
	return s.pawl(code, args)
}

// copyAs writes staging.yaml for the hosts: the lab's manifest under another name.
func (s story) copyAs(hosts ...string) {
	s.Helper()
	text, err := s.Manifest(lab.DefaultVersion, hosts...)
	s.must(err)
	s.put(lab.Operator, "staging.yaml", strings.Replace(text, "name: lab\n", "name: staging\n", 1))
}

func TestClusterName(t *testing.T) {
	const wrongName = `hold the cluster lab, and the manifest's name is staging`
	s := begin(t, lab.Options{Planes: 2, Workers: 1})
	s.manifest("cp1", "w1")
	s.says(s.afresh(1, "reset -y"), `no listed host holds the cluster lab`)
	s.pawl(0, "apply -y")
	recipient := s.ageKey("key.txt")
	restore := s.restoreCommand(s.pawl(0, "backup --to backups --recipient "+recipient))
	running := s.on("cp1", processes) + s.on("w1", processes)

	s.copyAs("cp1", "w1")
	for _, command := range []string{
		"reset -y", "apply -y", "plan", "status", "reboot -y", "certs", "certs renew -y", "backup --to backups --recipient " + recipient, restore + " -y",
	} {
		s.says(s.afresh(2, command+" -m staging.yaml"), wrongName)
	}
	s.says(s.afresh(1, "kubeconfig -m staging.yaml"), wrongName)
	s.says(s.afresh(2, "import ops@"+s.Address("cp1")+" --cluster staging"), `is called lab`)

	// Its control plane is listed as a worker of a cluster that has none yet.
	s.copyAs("cp2", "w1")
	s.sh("sed -i 's/%s, name: w1/%s, name: cp1/' staging.yaml", s.Address("w1"), s.Address("cp1"))
	s.says(s.afresh(1, "reset -y -m staging.yaml"), `cp1.*in another cluster, lab`)

	// A listed host has only the data of some etcd.
	s.on("cp2", "mkdir -p /var/lib/etcd/member && echo precious >/var/lib/etcd/member/db")
	s.manifest("cp1", "cp2", "w1")
	s.says(s.afresh(1, "reset -y"), `cp2.*holds /var/lib/etcd/member, and nothing shows`)
	s.equal("that data", s.on("cp2", "cat /var/lib/etcd/member/db"), "precious")
	s.manifest("cp1", "w1")
	s.copyAs("cp1", "w1")

	// The cluster is from before names were marked.
	for _, host := range []string{"cp1", "w1"} {
		s.on(host, "rm /var/lib/pawl/cluster")
	}
	s.says(s.afresh(2, "reset -y -m staging.yaml"), wrongName)
	s.says(s.afresh(1, "kubeconfig -m staging.yaml"), wrongName)
	s.afresh(0, "plan --check")
	s.afresh(0, "apply -y")
	s.says(s.on("w1", "cat /var/lib/pawl/cluster"), `^lab [0-9a-f]{64}$`)
	s.equal("the programs", s.on("cp1", processes)+s.on("w1", processes), running)

	// The name holds after a restore, and with the API down.
	s.afresh(0, restore+" -y")
	s.on("cp1", "mv /etc/kubernetes/manifests/kube-apiserver.yaml /root; rm /var/lib/pawl/prepared")
	s.until("cp1", "! pgrep -x kube-apiserver")
	s.says(s.afresh(2, "reset -y -m staging.yaml"), wrongName)

	// A reset is cut once the CA is gone.
	s.on("cp1", "mv /usr/local/bin/kubeadm{,.real}")
	s.put("cp1", "/usr/local/bin/kubeadm", "#!/bin/sh\nkubeadm.real \"$@\"\nexit 1\n")
	s.says(s.afresh(1, "reset -y"), `kubeadm reset failed`)
	s.on("cp1", "mv /usr/local/bin/kubeadm{.real,} && test ! -e /etc/kubernetes/pki/ca.crt")
	s.says(s.afresh(1, "reset -y -m staging.yaml"), `cp1.*in another cluster, lab`)
	s.afresh(0, "reset -y")
	s.ran("cp1 reset")
	s.on("cp1", "test ! -e /var/lib/etcd/member && test ! -e /var/lib/pawl/set-aside")
	s.afresh(0, "reset -y")
	s.ran()
}

func TestStrangerAtAMembersAddress(t *testing.T) {
	s := begin(t, lab.Options{Planes: 3, Workers: 1})
	s.manifest(s.Hosts()...)
	s.pawl(0, "apply -y")
	untouched := func() {
		t.Helper()
		s.equal("etcd members", s.members("cp1"), "3 of 3 vote")
		for _, host := range []string{"cp3", "w1"} {
			s.on(host, "test ! -e /etc/kubernetes/pki && test ! -e /var/lib/pawl/jobs")
		}
	}

	s.must(s.Wipe(t.Context(), "cp3"))
	s.must(s.Wipe(t.Context(), "w1"))
	s.says(s.afresh(1, "apply -y"), `cp3.*the host key has changed`, `--replace cp3`, `w1.*the host key has changed`)
	untouched()

	// With the API down, the control planes' copies keep a restore off the stranger.
	restore := s.restoreCommand(s.afresh(0, "backup --to backups --recipient "+s.ageKey("key.txt")))
	for _, host := range []string{"cp1", "cp2"} {
		s.on(host, "mv /etc/kubernetes/manifests/kube-apiserver.yaml /root")
		s.until(host, "! pgrep -x kube-apiserver")
	}
	s.says(s.afresh(1, restore+" -y"), `cp3.*the host key has changed`, `--lost cp3`)
	for _, host := range []string{"cp1", "cp2"} {
		s.on(host, "mv /root/kube-apiserver.yaml /etc/kubernetes/manifests; rm /var/lib/pawl/host-keys")
	}
	for _, host := range []string{"cp1", "cp2"} {
		s.until(host, admin+"--server https://"+s.Address(host)+":6443 get --raw /readyz")
	}

	// The cluster is from before keys were recorded.
	s.until("cp1", admin+"-n kube-system delete configmap pawl-host-keys --ignore-not-found")
	s.says(s.afresh(1, "apply -y"), `cp3.*nothing shows that its SSH key`, `--replace cp3`, `--replace w1`)
	untouched()

	s.afresh(0, "apply -y --replace cp3,w1")
	s.healthy(s.Hosts()...)
	s.equal("keys on record", s.on("cp2", "tail -n +2 /var/lib/pawl/host-keys | cut -d' ' -f2 | xargs"), "cp1 cp2 cp3 w1")
	s.afresh(0, "plan --check")
}
