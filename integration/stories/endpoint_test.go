//go:build lab

package stories

import (
	"testing"

	"github.com/pawl/pawl/integration/internal/lab"
)

func TestBrokenBalancer(t *testing.T) {
	s := begin(t, lab.Options{Planes: 2, Workers: 1})
	s.manifest(s.Hosts()...)
	s.must(s.Balancer(t.Context(), lab.BalancerBroken))

	s.says(s.pawl(3, "apply -y --timeout 15s"), `halted: continue-after-unhealthy`,
		`the API is healthy on the host cp1 but not through the endpoint 10.77.0.2:6443`)
	s.spared(`join|finish-init|network`)
	s.on("cp2", "test ! -e /etc/kubernetes/pki")
	s.says(s.pawl(0, "status"), `cp1 .* partial`, `cp2 .* initialized`, `not through the endpoint`)
	ca := s.on("cp1", "cat /etc/kubernetes/pki/ca.crt")

	s.must(s.Balancer(t.Context(), lab.BalancerOn))
	s.pawl(0, "apply -y")
	s.says(join(s.steps()), `^cp1 finish-init, install-network, (cp2 join, w1 join|w1 join, cp2 join)$`)
	s.healthy(s.Hosts()...)
	s.equal("the CA", s.on("cp1", "cat /etc/kubernetes/pki/ca.crt"), ca)
	s.matchesModel()
}

// The run goes on by itself when its gate opens.
func TestHairpin(t *testing.T) {
	s := begin(t, lab.Options{Planes: 1, Workers: 1})
	s.manifest(s.Hosts()...)
	s.must(s.Balancer(t.Context(), lab.BalancerHairpin))

	apply := s.launch("apply", "apply -y")
	apply.prints(`w1 reaches it through the endpoint .* but the host itself does not`)
	s.says(s.pawl(0, "status"), `hairpin`, `has not finished`)
	s.says(s.pawl(4, "apply -y"), `another pawl is using the state folder`)
	s.must(s.Balancer(t.Context(), lab.BalancerOn))
	apply.exits(0)
	s.healthy(s.Hosts()...)
	s.matchesModel()
}

// An init that was never used is made again for a corrected manifest.
func TestWrongEndpoint(t *testing.T) {
	s := begin(t, lab.Options{Planes: 1})
	s.manifest("cp1")
	s.edit("port: 6443", "port: 8443")
	s.says(s.pawl(3, "apply -y --timeout 5s"), `not through the endpoint 10.77.0.2:8443`)

	s.edit("port: 8443", "port: 6443")
	s.pawl(0, "apply -y")
	s.ran("cp1 undo-init", "cp1 init", "cp1 finish-init", "install-network")
	s.healthy("cp1")
	s.matchesModel()
}
