//go:build lab

package stories

import (
	"fmt"
	"slices"
	"testing"

	"github.com/pawl/pawl/integration/internal/lab"
)

// The names of the pools' servers follow from the cluster's name and id.
const (
	poolsID      = "4f7c1e0a-pools"
	pooledPlane  = "lab-925f-cp-1"
	firstWorker  = "lab-925f-w-1"
	secondWorker = "lab-925f-w-2"
)

func TestPoolsOnHetzner(t *testing.T) {
	s := beginWithPools(t, hetzner, "network: private, firewalls: [nodes], loadBalancer: api, sshKeys: [ops]")
	s.comesUp()
	s.growsAndShrinks()

	// A server that has gone is made again only with consent.
	dead := *s.project().Named(firstWorker)
	s.must(s.Off(t.Context(), s.hostAt(dead.Private.String())))
	s.control("DELETE", "servers/"+dead.ID, "")
	s.says(s.pawl(3, "apply -y --timeout 10s"), `--replace `+firstWorker)
	s.spared("create-server")

	// Its successor has an address that the operator knows by another key, and cloud-init still runs on it.
	address := s.project().Free[0].Private.String()
	s.sh(`echo %s "$(ssh-keygen -yf ~/.ssh/id_ed25519)" >>~/.ssh/known_hosts`, address)
	s.on(s.hostAt(address), "mkdir -p /run/cloud-init && touch /run/cloud-init/status.json")
	replace := s.launch("replace", "apply -y --replace "+firstWorker)
	replace.prints("waiting for cloud-init")
	s.on(s.hostAt(address), "test ! -e /usr/local/bin/kubeadm && touch /run/cloud-init/result.json")
	replace.exits(0)
	s.has(pooledPlane, firstWorker)
	if s.project().Named(firstWorker).ID == dead.ID {
		t.Fatal("the dead server is still there")
	}

	s.isDestroyed()
}

func TestPoolsOnOpenStack(t *testing.T) {
	s := beginWithPools(t, openStack, "network: private, securityGroups: [nodes], loadBalancer: api, keyPair: ops")
	s.control("DELETE", "rule", "")
	s.says(s.pawl(3, "apply -y --timeout 20s"),
		`no rule of security group nodes lets load balancer api reach TCP port 6443`,
		`openstack security group rule create --ingress --protocol tcp --dst-port 6443 --remote-ip 10.77.0.0/24 nodes`)
	s.spared("finish-init|join")

	s.control("PUT", "rule", "")
	s.comesUp()
	s.spared("create-server")
	s.growsAndShrinks()
	s.isDestroyed()
}

// beginWithPools writes a manifest that has no address of a host, or of the endpoint.
func beginWithPools(t *testing.T, p provider, settings string) cloudStory {
	t.Helper()
	s := beginInCloud(t, p, lab.Options{Planes: 1, Workers: 3})
	s.emulateWithHosts()
	s.manifest()
	s.edit("endpoint: {host: 10.77.0.2, port: 6443}\n", fmt.Sprintf(`cloud: {id: %s, controller: install, %s: {%s}}
pools:
  - {name: cp, controlPlane: true, count: 1, type: small, image: debian-12}
  - {name: w, count: 1, type: small, image: debian-12}
`, poolsID, p.name, settings))
	return s
}

func (s cloudStory) comesUp() {
	s.Helper()
	s.applyUnderController() // the lab runs no pod, and so not the controller that pawl installs
	s.has(pooledPlane, firstWorker)
	s.equal("installs", s.among("controller"), "install-cloud-controller")
}

func (s cloudStory) growsAndShrinks() {
	s.Helper()
	// A controller that was deleted is installed again.
	s.sh(kubectl + `-n kube-system delete $(` + kubectl + `-n kube-system get deployments,daemonsets -o name | grep cloud-controller)`)
	s.edit("name: w, count: 1", "name: w, count: 2")
	s.pawl(0, "apply -y")
	s.has(pooledPlane, firstWorker, secondWorker)
	s.equal("installs", s.among("controller"), "install-cloud-controller")
	s.spared(pooledPlane + "|" + firstWorker)

	s.edit("name: w, count: 2", "name: w, count: 1")
	s.says(s.pawl(0, "apply -y"), `warning: `+secondWorker)
	s.ran()
	s.pawl(0, "apply -y --prune "+secondWorker)
	s.has(pooledPlane, firstWorker)
}

func (s cloudStory) isDestroyed() {
	s.Helper()
	s.pawl(0, "reset -y")
	if left := s.project(); len(left.Servers)+len(left.Members) > 0 {
		s.Fatalf("the cloud still has %+v and %+v", left.Servers, left.Members)
	}
}

// has requires that the cloud and the cluster have just these nodes, and that
// the balancer sends to the control plane alone.
func (s cloudStory) has(nodes ...string) {
	s.Helper()
	s.ready(nodes...)
	for _, node := range nodes {
		s.initialized(node, node)
	}
	project := s.project()
	if len(project.Servers) != len(nodes) {
		s.Fatalf("the cloud has %+v", project.Servers)
	}
	if m := project.Members; len(m) != 1 || !m[0].Healthy || m[0].Address.Addr() != project.Named(pooledPlane).Private {
		s.Fatalf("the balancer has %+v", m)
	}
}

func (s cloudStory) hostAt(address string) string {
	hosts := s.Hosts()
	return hosts[slices.IndexFunc(hosts, func(host string) bool { return s.Address(host) == address })]
}
