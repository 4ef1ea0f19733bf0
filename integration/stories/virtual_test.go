//go:build lab

package stories

import (
	"testing"

	"github.com/pawl/pawl/integration/internal/lab"
)

// The lab's hosts cannot take an address, so its balancer plays kube-vip's part, and the pod only idles.
func TestVirtualEndpoint(t *testing.T) {
	s := begin(t, lab.Options{Planes: 2, Workers: 1})
	s.manifest(s.Hosts()...)
	balancer := "host: " + s.Address(lab.LB) + ","
	s.edit(balancer, "virtual: true, host: 10.78.0.50,")
	s.says(s.pawl(2, "apply -y"), `cp1.*10.78.0.50 is on none of the host's networks`)
	s.edit("10.78.0.50", "10.77.0.50")
	s.says(s.pawl(0, "plan"), `cp1 +init`)
	s.edit("host: 10.77.0.50,", balancer)
	s.says(s.pawl(2, "apply -y"), `is in use, by ([0-9a-f]{2}:){5}[0-9a-f]{2} on eth0`)
	s.on("cp1", "test ! -e /etc/kubernetes")

	s.edit("ignorePreflightErrors: [", "ignorePreflightErrors: [VirtualAddress, ")
	s.pawl(0, "apply -y")
	s.edit("VirtualAddress, ", "")
	s.pawl(0, "plan --check --state empty")
	for _, plane := range []string{"cp1", "cp2"} {
		s.until(lab.Operator, kubectl+"-n kube-system get pod kube-vip-"+plane)
		s.says(s.sh(kubectl+"-n kube-system get pod kube-vip-%s -o 'jsonpath={.spec}'", plane),
			`"name":"address","value":"10.77.0.2"`, `"name":"vip_interface","value":"eth0"`, `"hostPath":{"path":"/etc/kubernetes/admin.conf"`)
	}
	s.on("w1", "! grep -rs kube-vip /etc/kubernetes")

	s.on("cp2", "rm /etc/kubernetes/manifests/kube-vip.yaml")
	s.pawl(0, "apply -y")
	s.equal("steps", s.among(`configure`), "cp2 configure")
	s.on("cp2", "test -s /etc/kubernetes/manifests/kube-vip.yaml")
}
