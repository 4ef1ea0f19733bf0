//go:build lab

package stories

import (
	"regexp"
	"testing"

	"github.com/pawl/pawl/integration/internal/lab"
)

func TestResourceRefused(t *testing.T) {
	s := begin(t, lab.Options{Planes: 1, Workers: 1})
	s.manifest("cp1")
	s.add("network: {cni: external}")
	s.says(s.pawl(0, "apply -y"), `warning: cp1: not Ready until you install a network plugin`)
	s.spared(`network`)

	s.sh(kubectl + "create quota no-more -n kube-system --hard=configmaps=0")
	s.until(lab.Operator, kubectl+"create configmap trial -n kube-system --dry-run=server 2>&1 | grep 'exceeded quota'")
	s.manifest("cp1", "w1")
	s.says(s.pawl(1, "apply -y"), `step install-network: ConfigMap pawl-flannel could not be created: .*exceeded quota`)
	s.spared(`join`)
	s.equal("DaemonSets", s.sh(kubectl+"get daemonsets -A -o name"), "daemonset.apps/kube-proxy\ndaemonset.apps/pawl-network-policy")

	s.sh(kubectl + "delete quota no-more -n kube-system")
	s.until(lab.Operator, kubectl+"create configmap trial -n kube-system --dry-run=server")
	s.pawl(0, "apply -y")
	s.healthy("cp1", "w1")
}

func TestEtcdCannotStart(t *testing.T) {
	s := begin(t, lab.Options{Planes: 2})
	s.manifest("cp1")
	s.pawl(0, "apply -y")
	s.manifest("cp1", "cp2")

	s.on("cp2", "echo etcd >/etc/lab/unpullable-images")
	s.says(s.pawl(1, "apply -y"), `cp2: step prepare: could not pull registry.k8s.io/etcd:`)
	s.equal("etcd members", s.members("cp1"), "1 of 1 vote")

	s.on("cp2", "mv /etc/lab/{unpullable,vanished}-images")
	apply := s.launch("apply", "apply -y -v")
	s.until("cp2", "test -e /etc/kubernetes/manifests/etcd.yaml")
	token := s.on("cp2", "sed -n 's/.*token: //p' /run/pawl/job/discovery.conf")
	s.says(token, `^\w{6}\.\w{16}$`)
	arguments := s.on("cp2", "ps -eo args") + s.sh("ps -eo args")
	output := apply.exits(1)
	s.says(output, `cp2: step join: kubeadm join failed: etcd is not running from its image, registry.k8s.io/etcd:`, `\n +\| `, `next: `)
	s.equal("etcd members", s.members("cp1"), "1 of 2 vote")
	s.until(lab.Operator, kubectl+"create configmap still-writable")

	secret := regexp.MustCompile(token[7:] + `|PRIVATE KEY|LS0tLS1CRUdJTi`)
	for where, text := range map[string]string{
		"process arguments": arguments,
		"pawl's output":     output,
		"the state folder":  s.sh("find .pawl -type f -exec cat {} + | tr -cd '[:print:]'"),
		"the host's jobs":   s.on("cp2", "find /var/lib/pawl /run/pawl -type f -exec cat {} +"),
	} {
		if found := secret.FindString(text); found != "" {
			t.Errorf("%q is in %s", found, where)
		}
	}

	s.on("cp2", "rm /etc/lab/vanished-images")
	s.pawl(0, "apply -y")
	s.ran("cp2 undo-join", "cp2 join")
	s.healthy("cp1", "cp2")
}

func TestBadChecksum(t *testing.T) {
	s := begin(t, lab.Options{Planes: 1})
	s.manifest("cp1")
	s.on(lab.LB, "echo tampered >>$(ls /opt/lab/mirror/release/v%s/bin/linux/*/kubelet)", lab.DefaultVersion)
	s.says(s.pawl(1, "apply -y"), `cp1: step prepare: .*/kubelet does not have its published SHA-256`)
	s.equal("binaries", s.on("cp1", "ls -A /usr/local/bin"), "kubeadm")
}
