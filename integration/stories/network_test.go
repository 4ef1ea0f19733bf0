//go:build lab

package stories

import (
	"testing"

	"github.com/pawl/pawl/integration/internal/lab"
)

// The lab runs no pod, so this shows what the API is given, and not that it works.
func TestPublicAddresses(t *testing.T) {
	const (
		addresses = kubectl + `get nodes -o 'jsonpath={.items[*].status.addresses[?(@.type=="InternalIP")].address}'`
		flannel   = kubectl + `-n kube-system get configmap pawl-flannel -o 'jsonpath={.data.net-conf\.json}'`
	)
	s := begin(t, lab.Options{Planes: 1, Workers: 1, Hosts: map[string]lab.HostOptions{"cp1": {Public: true}, "w1": {Public: true}}})
	s.manifest(s.Hosts()...)
	for _, host := range s.Hosts() {
		s.edit(", privateAddress: "+s.Address(host), "")
	}
	s.add("network: {backend: vxlan}")
	s.pawl(0, "apply -y")
	s.equal("node addresses", s.sh(addresses), s.Address("cp1")+" "+s.Address("w1"))
	s.says(s.sh(flannel), `"vxlan"`)
	s.sh(kubectl + "-n kube-system rollout status daemonset pawl-network-policy --timeout=2m")

	s.Log("the way to another backend is the one that is printed")
	s.edit("backend: vxlan", "backend: wireguard")
	s.says(s.pawl(2, "apply -y"), `flannel runs with vxlan`, `delete daemonset pawl-flannel`)
	s.sh(kubectl + "-n kube-system delete daemonset pawl-flannel")
	s.pawl(0, "apply -y")
	s.says(s.sh(flannel), `"wireguard"`)
	s.healthy(s.Hosts()...)

	s.Log("a new cluster has WireGuard unasked, though its node's own address is private")
	s.pawl(0, "reset -y")
	s.manifest("cp1")
	s.pawl(0, "apply -y")
	s.says(s.sh(flannel), `"wireguard"`)
}
