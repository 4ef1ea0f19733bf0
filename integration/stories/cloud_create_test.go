//go:build lab

package stories

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/integration/internal/emulator"
	"github.com/pawl/pawl/integration/internal/lab"
)

const office = "198.51.100.0/24"

func TestFromATokenOnHetzner(t *testing.T) {
	s := beginFromAToken(t, hetzner, 6, "")
	s.says(s.pawl(0, "plan"), `create network lab-\w{4} with 10.0.0.0/20`, `anyone can reach the API on port 6443`)
	s.buildsOnce()
	s.equal("what is open", join(s.project().Open), "balancer: tcp 6443 from 0.0.0.0/0, server: tcp 22 from "+office+", server: tcp 6443 from "+office)
	s.rolls("debian-13", "work", "cp")
	s.leavesNothing("csi.hetzner.cloud")
}

func TestFromATokenOnOpenStack(t *testing.T) {
	s := beginFromAToken(t, openStack, 4, "--type small --image debian-12")
	s.buildsOnce()
	open := []string{"balancer: tcp 6443 from " + office, "balancer: tcp 6443 from 203.0.113.254/32", "server: tcp 22 from " + office, "server: tcp 6443 from " + office}
	for _, server := range s.project().Servers { // the nodes come to the balancer from their floating IPs
		open = append(open, fmt.Sprintf("balancer: tcp 6443 from %s/32", server.Private))
	}
	s.equal("what is open", join(s.project().Open), join(slices.Sorted(slices.Values(open))))
	s.rolls("debian-12", "work")
	s.leavesNothing("cinder.csi.openstack.org")
}

// beginFromAToken adds to init's manifest only what the lab needs of any: its mirror, and the checks that a container fails.
func beginFromAToken(t *testing.T, p provider, hosts int, flags string) cloudStory {
	t.Helper()
	s := beginInCloud(t, p, lab.Options{Planes: 1, Workers: hosts - 1})
	s.emulateWithHosts()
	s.sh("ssh-keygen -yf ~/.ssh/id_ed25519 >~/.ssh/id_ed25519.pub")
	s.pawl(0, fmt.Sprintf("init lab --cloud %s --allow %s --control-plane 1 --workers 1 --user ops %s", p.name, office, flags))
	s.edit("\ncloud:", fmt.Sprintf("\nmirrors: {binaries: %q}\nkubeadm: {ignorePreflightErrors: [%s]}\ncloud:", lab.Mirror, lab.IgnoredPreflightErrors))
	return s
}

// buildsOnce kills pawl once the cloud has made the network, and before it has answered.
func (s cloudStory) buildsOnce() {
	s.Helper()
	s.control("POST", "faults", `{"match": "^POST .*/networks", "times": 1, "after": true, "hang": true}`)
	apply := s.launch("killed", "apply -y")
	s.until(lab.LB, "curl -fs http://"+emulatorAddress+"/emulator/calls | grep -E 'POST [^ ]*/networks'")
	apply.kill()
	s.applyUnderController()
	s.hasPools()
	networks := slices.DeleteFunc(s.project().Made, func(thing string) bool { return !strings.HasPrefix(thing, "network ") })
	s.equal("networks", fmt.Sprint(len(networks)), "1")
	s.pawl(0, "plan --check")
}

// hasPools requires that the cluster's Nodes are the cloud's two servers.
func (s cloudStory) hasPools() {
	s.Helper()
	var names []string
	for _, server := range s.project().Servers {
		names = append(names, server.Name)
		s.initialized(server.Name, server.Name)
	}
	s.equal("servers", fmt.Sprint(len(names)), "2")
	s.ready(names...)
}

func (s cloudStory) rolls(image string, pools ...string) {
	s.Helper()
	const newer = "ubuntu-24.04"
	s.sh("sed -i s/%s/%s/ pawl.yaml", image, newer)
	s.says(s.pawl(0, "apply -y"), `its server has the image `+image+`, and not the pool's: pawl apply --replace pool/work`)
	s.ran()
	for _, pool := range pools {
		roll := s.launch("roll", "apply -y --replace pool/"+pool)
		s.powerOffDeleted(roll)
		roll.exits(0)
		s.says(s.among("join|delete-server"), fmt.Sprintf(`^\S+-%[1]s-0 join, \S+-%[1]s-1 delete-server, \S+-%[1]s-1 join, \S+-%[1]s-0 delete-server$`, pool))
		s.hasPools()
	}
	rolled := slices.DeleteFunc(s.project().Servers, func(server emulator.Server) bool { return server.Image != newer })
	s.equal("servers with the new image", fmt.Sprint(len(rolled)), fmt.Sprint(len(pools)))
}

// powerOffDeleted does to a host what the cloud would, until a job ends.
func (s cloudStory) powerOffDeleted(j job) {
	s.Helper()
	for before, ended := s.project(), false; !ended; {
		ended = s.sh("sleep 0.2; cat %s.exit 2>/dev/null; true", j.name) != ""
		now := s.project()
		for _, server := range before.Servers {
			if now.Server(server.ID) == nil {
				s.must(s.Off(s.Context(), s.hostAt(server.Private.String())))
			}
		}
		before = now
	}
}

// rent does what the cloud's controllers would for a Service and a claim.
func (s cloudStory) rent(driver string) {
	s.Helper()
	leave := func(format string, args ...any) (id string) {
		s.must(json.Unmarshal([]byte(s.control("POST", "leftovers", fmt.Sprintf(format, args...))), &id))
		return id
	}
	s.sh(kubectl + "create service loadbalancer web --tcp 80")
	server, cluster := s.project().Servers[0].ID, "lab-"+s.sh("sed -n 's/^  id: //p' pawl.yaml")
	balancer := leave(`{"kind": "load-balancer", "name": "default/web", "uid": %q, "cluster": %q, "server": %q}`, s.sh(kubectl+"get service web -o jsonpath={.metadata.uid}"), cluster, server)
	s.put(lab.Operator, "rented.yaml", fmt.Sprintf(`apiVersion: v1
kind: Service
metadata: {name: web, annotations: {loadbalancer.openstack.org/load-balancer-id: %q}, finalizers: [service.kubernetes.io/load-balancer-cleanup]}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: pvc-1, annotations: {pv.kubernetes.io/provisioned-by: %[2]s}}
spec:
  {accessModes: [ReadWriteOnce], capacity: {storage: 10Gi}, persistentVolumeReclaimPolicy: Delete, csi: {driver: %[2]s, volumeHandle: %[3]q}}
`, balancer, driver, leave(`{"kind": "volume", "name": "pvc-1", "server": %q}`, server)))
	s.sh(kubectl + "apply --server-side -f rented.yaml")
}

func (s cloudStory) leavesNothing(driver string) {
	s.Helper()
	s.rent(driver)
	s.says(s.pawl(2, "reset -y"), `cannot be deleted while it has load balancer default/web`, `--remove-load-balancers`)
	s.hasPools()
	s.says(s.pawl(0, "reset -y --remove-load-balancers"), `volume pvc-1: left in the cloud, where it goes on costing money`)
	s.equal("what is left", join(s.project().Made), "volume pvc-1")
	s.pawl(0, "reset -y --remove-volumes --state elsewhere")
	if left := s.project(); len(left.Made)+len(left.Servers)+len(left.Members) > 0 {
		s.Fatalf("the cloud still has %v, %+v and %+v", left.Made, left.Servers, left.Members)
	}
}
