//go:build lab

package stories

import (
	"testing"

	"github.com/pawl/pawl/integration/internal/lab"
)

func TestRebootUnderOperatorRules(t *testing.T) {
	s := begin(t, lab.Options{Planes: 1, Workers: 3})
	s.manifest(s.Hosts()...)
	for worker, rack := range map[string]string{"w1": "a", "w2": "b", "w3": "a"} {
		s.edit("name: "+worker+"}", "name: "+worker+", labels: {rack: "+rack+"}}")
	}
	s.add(`rollout:
  maxUnavailable: 3
  groupBy: rack
  checks: [{name: storage, object: {apiVersion: v1, kind: ConfigMap, namespace: default, name: storage}, path: .data.health, equals: OK, for: 2s}]
  beforeDrain: {host: control-plane, run: 'kubectl label node "$PAWL_NODE" noout=set --overwrite'}
  afterHealthy: 'echo "$PAWL_NODE is back from its $PAWL_OPERATION"'`)
	s.pawl(0, "apply -y")
	s.sh(kubectl + "create configmap storage --from-literal health=WARN")
	for _, host := range s.Hosts() {
		s.on(host, "touch /run/not-rebooted")
	}

	reboot := s.launch("reboot", "reboot -y")
	reboot.prints(`waiting for check/storage: .* is WARN, and must be OK`)
	s.says(s.pawl(0, "pause --reason lunch"), `is paused`)
	s.sh(kubectl + `patch configmap storage -p '{"data": {"health": "OK"}}'`)
	reboot.prints(`paused by root@operator: lunch`)
	s.ran()
	s.pawl(0, "resume")

	// The first SIGTERM lets the running step end, and the same command goes on.
	reboot.prints(`w1 .* reboot started`)
	reboot.signal("TERM")
	s.says(reboot.exits(3), `w1 .* reboot succeeded`, `halted: interrupted`)
	s.equal("reboots", s.among(`reboot`), "cp1 reboot, w1 reboot")

	s.says(s.pawl(3, "reboot -y --stop-after 1ms"), `halted: stop-after`)
	s.ran("w1 uncordon", "w1 after-healthy")

	s.pawl(0, "reboot -y")
	s.equal("turns", s.among(`before|after`), "w3 before-drain, w3 after-healthy, w2 before-drain, w2 after-healthy")
	for _, host := range s.Hosts() {
		s.on(host, "test ! -e /run/not-rebooted")
	}
	s.healthy(s.Hosts()...)
	s.equal("nodes that the first hook saw", s.sh(kubectl+"get nodes -l noout=set -o name | wc -l"), "4")
	s.says(s.pawl(0, "audit --node w2"), `\| node/w2 labeled`, `\| w2 is back from its reboot`)
}
