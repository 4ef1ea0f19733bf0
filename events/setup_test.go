package events_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

const grouped = `name: prod
kubernetes: 1.37.2
kubelet: {maxPods: 100, evictionHard: {memory.available: 1Gi}}
sysctl: {vm.swappiness: "1", fs.aio-max-nr: "5"}
packages: [chrony]
files:
  - {path: /etc/motd, content: " all\n"}
  - {path: /etc/admission/a.yaml, content: a, restarts: Kube-APIServer}
groups:
  - name: db
    kubelet: {maxPods: 50, systemReserved: {cpu: "1"}}
    sysctl: {vm.swappiness: "2"}
    packages: [xfsprogs, chrony]
    files: [{path: /etc/motd, content: "${secret:MOTD}", restarts: getty.service}]
controlPlane: [{address: 203.0.113.11}]
workers:
  - {address: 203.0.113.21, group: DB, kubelet: {systemReserved: {memory: 1Gi}}, sysctl: {fs.aio-max-nr: "6"}}
`

func TestAHostsSetupIsLaidOverItsGroupsAndTheClusters(t *testing.T) {
	m, err := desired.Parse([]byte(grouped))
	if err != nil {
		t.Fatal(err)
	}
	describe := func(h desired.Host, role events.Role) string {
		var text strings.Builder
		for _, f := range events.FilesOf(m, h, role) {
			fmt.Fprintf(&text, "%s %s %s %q\n", f.Part, f.Permissions(), f.Path, f.Content)
		}
		return text.String()
	}
	for got, want := range map[string]string{
		describe(m.ControlPlane[0], events.ControlPlane): `files/kube-apiserver 0644 /etc/admission/a.yaml "a"
files 0644 /etc/motd " all\n"
sysctl 0644 /etc/sysctl.d/zz-pawl-manifest.conf "fs.aio-max-nr = 5\nvm.swappiness = 1\n"
packages 0644 /var/lib/pawl/packages "chrony\n"
`,
		describe(m.Workers[0], events.Worker): `own-kubelet 0644 /etc/kubernetes/kubelet.conf.d/50-pawl.conf "{\"apiVersion\":\"kubelet.config.k8s.io/v1beta1\",\"kind\":\"KubeletConfiguration\",\"maxPods\":50,\"systemReserved\":{\"cpu\":\"1\",\"memory\":\"1Gi\"}}\n"
files/getty 0600 /etc/motd "${secret:MOTD}"
sysctl 0644 /etc/sysctl.d/zz-pawl-manifest.conf "fs.aio-max-nr = 6\nvm.swappiness = 2\n"
packages 0644 /var/lib/pawl/packages "chrony\nxfsprogs\n"
`,
	} {
		if got != want {
			t.Errorf("got\n%swant\n%s", got, want)
		}
	}
	if named := events.SecretsOf(m); named.Of("files/getty", "db") == nil || named.Of("files/getty", "") != nil {
		t.Errorf("the secret is not the group's alone: %+v", named)
	}
}
