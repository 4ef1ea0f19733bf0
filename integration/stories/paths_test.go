//go:build lab

package stories

import (
	"testing"

	"github.com/pawl/pawl/integration/internal/lab"
)

// A lab host has no firewall, so a port is shut by binding its listener to loopback.
func TestShutPort(t *testing.T) {
	s := begin(t, lab.Options{Planes: 2, Workers: 1})
	s.manifest("cp1", "w1")
	s.pawl(0, "apply -y")
	peerAt := func(address string) {
		s.on("cp1", "sed -i 's|--listen-peer-urls=.*|--listen-peer-urls=https://%s:2380|' /etc/kubernetes/manifests/etcd.yaml", address)
		s.until("cp1", "ss -Hltn | grep "+address+":2380 && "+admin+"get --raw /readyz")
	}
	peerAt("127.0.0.1")
	s.on("w1", "echo 'address: 127.0.0.1' >>/var/lib/kubelet/config.yaml; systemctl restart kubelet")

	s.manifest("cp1", "cp2", "w1")
	s.says(s.pawl(3, "apply -y --timeout 15s"), `halted`,
		`cp2: ports: cp2 \(10.77.0.12\) cannot reach port 2380 of cp1 \(10.77.0.11\): the connection was refused\n.*allow TCP port 2380 from 10.77.0.12 to 10.77.0.11`,
		`cp2: ports: cp2 \(10.77.0.12\) cannot reach port 10250 of w1`)
	s.ran("cp2 prepare")
	s.equal("etcd members", s.members("cp1"), "1 of 1 vote")

	peerAt(s.Address("cp1"))
	s.says(s.pawl(3, "apply -y --timeout 5s --state empty"), `cannot reach port 10250 of w1`)
	s.pawl(0, `apply -y --waive ports:cp2 --reason "it is reached by a tunnel"`)
	s.healthy("cp1", "cp2", "w1")
}

func TestDeadDNS(t *testing.T) {
	s := begin(t, lab.Options{Planes: 1, Workers: 1})
	s.put("cp1", "/etc/lab/dns-on-loopback", "")
	s.manifest("cp1")
	s.pawl(0, `apply -y --waive dns:cp1 --reason "not yet"`)

	s.Log("a pod that is ready, and out of reach")
	s.manifest("cp1", "w1")
	s.says(s.pawl(3, "apply -y --timeout 15s"), `w1: dns: w1 gets no answer from CoreDNS at 10.77.0.11 on cp1: the connection was refused\n.*allow UDP port 8472`)
	s.says(s.pawl(3, "apply -y --timeout 5s --state empty"), `w1: dns: `)
	s.says(s.sh("pawl status 2>&1; true"), `degraded`, `w1: dns: `)
	s.on("cp1", "rm /etc/lab/dns-on-loopback; systemctl restart kubelet")
	s.pawl(0, "apply -y")

	s.Log("no pod that is ready")
	for _, host := range s.Hosts() {
		s.put(host, "/etc/lab/unpullable-images", "coredns:broken")
	}
	s.sh(kubectl + `-n kube-system patch deployment coredns -p '{"spec": {"strategy": {"type": "Recreate", "rollingUpdate": null}}}'`)
	s.sh(kubectl + "-n kube-system set image deployment/coredns coredns=coredns:broken")
	s.until(lab.Operator, "! "+kubectl+"-n kube-system get pods -l k8s-app=kube-dns | grep Running && "+kubectl+"-n kube-system get pods | grep ErrImagePull")
	s.says(s.pawl(3, "apply -y --timeout 5s"), `dns: CoreDNS is not ready: pod coredns-\S+: ErrImagePull`)
	s.pawl(0, `apply -y --waive dns:cluster --reason "being mended"`)

	s.Log("none at all")
	s.sh(kubectl + "-n kube-system delete deployment coredns")
	s.says(s.pawl(0, "apply -y"), `DNS and pod traffic were not checked, since the cluster runs no CoreDNS`)
}
