//go:build lab

package stories

import (
	"testing"

	"github.com/pawl/pawl/integration/internal/lab"
)

func TestNoSecretStaysBehind(t *testing.T) {
	const (
		snapshots = "/var/lib/pawl/snapshots/"
		sections  = `encryption: false
audit: {path: /var/log/api/calls.log, policy: "{apiVersion: audit.k8s.io/v1, kind: Policy, rules: [{level: Request, resources: [{resources: [secrets]}]}]}"}
containerd: {registries: [{host: docker.io, login: registry_login}]}`
	)
	s := begin(t, lab.Options{Planes: 2})
	s.put(lab.Operator, "registry_login", "ada:"+registryPassword)
	login := s.sh("base64 registry_login")
	holders := func(host string) string {
		t.Helper()
		return s.on(host, "grep -rlsF -e swordfish -e c3dvcmRmaXNo -e %q /etc/{kubernetes,containerd} /var/lib/{pawl,etcd,kubelet} /var/log/{api,pods} | sort | xargs; true", login)
	}
	s.manifest("cp1")
	s.add(sections)
	s.pawl(0, "apply -y")
	s.sh(kubectl + "create secret generic kept --from-literal=word=swordfish")
	s.sh(kubectl + "create secret generic gone --from-literal=word=swordfish && " + kubectl + "delete secret gone")
	s.on("cp1", "mkdir -p %s && %s snapshot save %[1]sbefore-v1.33.1.db", snapshots, etcdctl)
	s.on("cp1", "mkdir -p /var/lib/pawl/set-aside/old && cp -a /var/lib/etcd /var/lib/pawl/set-aside/old")
	s.says(holders("cp1"), `member/snap/db`, `set-aside`, `before-v1.33.1`, `calls.log`, `config.toml`)

	// Encryption leaves no copy of etcd's data in the clear.
	s.edit("encryption: false", "encryption: true")
	s.pawl(0, "apply -y")
	s.equal("copies in the clear", s.on("cp1", "grep -rlF swordfish /var/lib/pawl /var/lib/etcd/member/snap /etc/kubernetes; true"), "")

	s.manifest("cp1", "cp2")
	s.add(sections)
	s.edit("encryption: false", "encryption: true")
	s.pawl(0, "apply -y")

	// One snapshot takes several pieces, and the survivor has another of the same name.
	s.on("cp1", "%s snapshot save %sbefore-v1.33.2.db && head -c 9M /dev/urandom >%[2]sbefore-v1.33.3.db", etcdctl, snapshots)
	s.on("cp2", "mkdir -p %s && echo another >%[1]sbefore-v1.33.2.db", snapshots)
	const sums = "sha256sum " + snapshots + "* | cut -c-64"
	want := s.sh("sort <<<'%s\n%s'", s.on("cp1", sums), s.on("cp2", sums))
	s.on("cp1", `for file in /var/log/api/calls-2030-01-02T03-04-05.678.log /var/lib/pawl/{set-aside/old,undo}/key /etc/kubernetes/tmp/copy /var/log/pods/web/0.log; do
			mkdir -p "${file%%/*}" && echo swordfish >"$file"
		done; echo swordfish | tee -a /var/lib/pawl/jobs/*/output; echo mine >/var/log/api/notes.log`)
	s.manifest("cp2")
	s.add(sections)
	s.edit("encryption: false", "encryption: true")
	s.afresh(0, "apply -y --prune cp1")
	s.equal("the survivor's snapshots", s.on("cp2", sums+" | sort"), want)
	s.equal("secrets on the host that left", holders("cp1"), "")
	s.equal("what is left there", s.on("cp1", "ls /var/log/api; ls /var/lib/pawl/snapshots 2>/dev/null; systemctl is-active containerd"), "notes.log\nactive")

	s.pawl(0, "reset -y")
	s.equal("secrets after a reset", holders("cp2"), "")
	s.on("cp2", "test ! -e "+snapshots)
}
