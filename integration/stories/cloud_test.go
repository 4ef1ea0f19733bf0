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

// emulatorAddress is on the lab's lb.
const emulatorAddress = "10.77.0.2:8080"

// A provider is a cloud that the emulator can be. Its provider IDs begin with prefix.
type provider struct{ name, prefix string }

var (
	hetzner   = provider{"hetzner", "hcloud://"}
	openStack = provider{"openstack", "openstack:///"}
)

// A cloudStory has an emulator on lb, for which the operator holds credentials.
type cloudStory struct {
	story
	provider provider
}

func beginInCloud(t *testing.T, p provider, opts lab.Options) cloudStory {
	t.Helper()
	s := cloudStory{begin(t, opts), p}
	for _, command := range []string{"emulator", "cloud-controller"} {
		s.must(s.Install(t.Context(), lab.LB, command))
	}
	return s
}

// serve runs a command on lb as a unit of its name, whose log is kept if the story fails.
func (s cloudStory) serve(command, args string) {
	s.Helper()
	s.put(lab.LB, "/etc/systemd/system/"+command+".service", fmt.Sprintf("[Service]\nExecStart=/usr/local/bin/%s %s\n", command, args))
	s.on(lab.LB, "systemctl daemon-reload && systemctl start %s", command)
}

// logs waits for a unit on lb to log a line that matches.
func (s cloudStory) logs(unit, pattern string) {
	s.Helper()
	s.until(lab.LB, fmt.Sprintf("journalctl -u %s -o cat | grep -E %q", unit, pattern))
}

func (s cloudStory) emulate(flags string) {
	s.Helper()
	s.serve("emulator", fmt.Sprintf("-provider %s -listen %s %s", s.provider.name, emulatorAddress, flags))
	s.until(lab.LB, "curl -fs http://"+emulatorAddress+"/emulator/state")
	// This is ahead of the real pawl on the PATH.
	env := s.on(lab.LB, "journalctl -u emulator -o cat | grep -E '^[A-Z_]+='")
	s.put(lab.Operator, "/usr/local/sbin/pawl", "#!/bin/bash\nset -a\n"+env+"\nexec /usr/local/bin/pawl \"$@\"\n")
}

// emulateWithHosts gives the emulator every host, and the endpoint's port.
func (s cloudStory) emulateWithHosts() {
	s.Helper()
	var hosts []string
	for _, host := range s.Hosts() {
		hosts = append(hosts, s.Address(host))
	}
	s.on(lab.LB, "systemctl stop haproxy")
	s.emulate("-balancer " + lab.Endpoint + " -hosts " + strings.Join(hosts, ","))
}

// runController starts Kubernetes' own cloud node controllers, once there is a cluster.
func (s cloudStory) runController() {
	s.Helper()
	s.until(lab.Operator, "pawl kubeconfig >controller.conf")
	s.put(lab.LB, "/root/controller.conf", s.sh("cat controller.conf"))
	s.serve("cloud-controller", fmt.Sprintf("/root/controller.conf http://%s %s", emulatorAddress, s.provider.prefix))
}

// applyUnderController builds a cluster that waits for a cloud controller, and
// starts that as soon as it can. No node may need a repair.
func (s cloudStory) applyUnderController() {
	s.Helper()
	apply := s.launch("apply", "apply -y")
	apply.prints("finish-init succeeded")
	s.runController()
	apply.exits(0)
	s.spared("identify")
}

// control calls the emulator's own API, as the cloud's console would.
func (s cloudStory) control(method, path, body string) string {
	s.Helper()
	return s.on(lab.LB, "curl -fsS -X %s -d %q http://%s/emulator/%s", method, body, emulatorAddress, path)
}

func (s cloudStory) project() *emulator.State {
	s.Helper()
	var state emulator.State
	s.must(json.Unmarshal([]byte(s.control("GET", "state", "")), &state))
	return &state
}

// idOf is the provider ID of the server of that name.
func (s cloudStory) idOf(name string) string {
	s.Helper()
	server := s.project().Named(name)
	if server == nil {
		s.Fatalf("the cloud has no server %s", name)
	}
	return s.provider.prefix + server.ID
}

// identityOf asks the cluster itself for a Node's provider ID, its zone, and
// what it has of the controller's taint and pawl's note of that.
func (s cloudStory) identityOf(node string) string {
	s.Helper()
	const fields = `{.spec.providerID} {.metadata.labels.topology\.kubernetes\.io/zone} ` +
		`{.spec.taints[?(@.key=="node.cloudprovider.kubernetes.io/uninitialized")].effect} {.metadata.annotations.pawl/retainted}`
	return strings.Join(strings.Fields(s.sh(kubectl+"get node %s -o 'jsonpath=%s'", node, fields)), " ")
}

// initialized requires that the controller has taken a Node for that server's.
func (s cloudStory) initialized(node, server string) {
	s.Helper()
	s.equal(node, s.identityOf(node), s.idOf(server)+" lab-1")
}

// ready requires that just these Nodes are in the cluster, and Ready.
func (s cloudStory) ready(nodes ...string) {
	s.Helper()
	want := strings.Join(slices.Sorted(slices.Values(nodes)), " Ready\n") + " Ready"
	s.equal("nodes", s.sh(kubectl+"get nodes --no-headers | while read -r name state _; do echo $name $state; done"), want)
}
