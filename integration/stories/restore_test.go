//go:build lab

package stories

import (
	"regexp"
	"strconv"
	"strings"
	"testing"

	"filippo.io/age"

	"github.com/pawl/pawl/integration/internal/lab"
)

// ageKey writes a new identity to a file, and returns its recipient.
func (s story) ageKey(file string) string {
	s.Helper()
	identity, err := age.GenerateX25519Identity()
	s.must(err)
	s.put(lab.Operator, file, identity.String()+"\n")
	return identity.Recipient().String()
}

// restoreCommand returns the one that a backup printed, for the identity in key.txt.
func (s story) restoreCommand(output string) string {
	s.Helper()
	const pattern = `pawl (restore --from \S+ --identity) FILE`
	s.says(output, pattern)
	return regexp.MustCompile(pattern).FindStringSubmatch(output)[1] + " key.txt"
}

func (s story) revision(host string) int64 {
	s.Helper()
	revision, err := strconv.ParseInt(s.on(host, "%s", etcdctl+`endpoint status -w fields | sed -n 's/^"Revision" : //p'`), 10, 64)
	s.must(err)
	return revision
}

// watchersStartAfresh requires that a watch from an earlier revision is told to list again.
func (s story) watchersStartAfresh(from int64) {
	s.Helper()
	s.says(s.sh(kubectl+"get --raw '/api/v1/configmaps?watch=1&resourceVersion=%d&timeoutSeconds=5'", from), `"code":410`)
}

func (s story) configMaps() string {
	s.Helper()
	return s.sh(kubectl + "get configmaps -l story -o 'jsonpath={.items[*].metadata.name}'")
}

func (s story) write(name string) {
	s.Helper()
	s.sh(kubectl+"create configmap %s && "+kubectl+"label configmap %[1]s story=yes", name)
}

func TestRestore(t *testing.T) {
	s := begin(t, lab.Options{Planes: 3, Workers: 1})
	recipient := s.ageKey("key.txt")
	s.ageKey("wrong.txt")

	// A cluster of the same name came before.
	s.manifest("cp3")
	s.pawl(0, "apply -y")
	namesake := s.restoreCommand(s.pawl(0, "backup --to backups --recipient "+recipient))
	s.pawl(0, "reset -y")

	s.manifest("cp1", "cp2", "w1")
	s.add("encryption: {}\napiServer: {extraArgs: {event-ttl: 2h}}")
	s.pawl(0, "apply -y")
	s.deploy("web", 1, 0)
	s.sh(kubectl + "create secret generic password --from-literal word=swordfish")
	s.write("before")
	s.pawl(0, "backup --to backups --recipient "+recipient)
	restore := s.restoreCommand(s.pawl(0, "backup --to backups --keep 1 --recipient "+recipient))
	archive := strings.Fields(restore)[2]
	s.equal("archives, with the namesake's", s.sh("ls -A backups | wc -l"), "2")
	s.says(s.sh("pawl status -o json"), `"archive": "`+archive+`"`)
	s.write("after")

	running := s.on("cp1", processes)
	s.sh("head -c -1 %s >cut", archive)
	s.says(s.pawl(2, "restore -y --from cut --identity key.txt"), `cut off or damaged`)
	s.says(s.pawl(2, "restore -y --from "+archive+" --identity wrong.txt"), `wrong.txt is the wrong key`)
	s.says(s.pawl(2, namesake+" -y"), `of another cluster`)
	s.says(s.pawl(3, restore), `Type its name`, `nothing was changed`)
	s.ran("cp1 backup")
	s.equal("cp1's programs", s.on("cp1", processes), running)

	// One host is gone for good, and the other comes back blank. A new one comes first.
	keys, worker, seen := s.on("cp1", "sha256sum /etc/kubernetes/pki/{ca.crt,sa.key}"), s.on("w1", processes), s.revision("cp1")
	s.must(s.Wipe(t.Context(), "cp1"))
	s.must(s.Wipe(t.Context(), "cp2"))
	s.edit(s.Address("cp1")+", name: cp1", s.Address("cp3")+", name: cp3")
	restore += " -y --lost cp1,cp2"

	s.trap("cp3")
	job := s.launch("restore", restore)
	job.prints(`cp3 .*sending etcd`)
	s.trapped("cp3")
	job.kill()
	s.on("cp3", "pkill -KILL -x kubeadm")

	s.trap("cp2")
	job = s.launch("restore", restore)
	job.prints(`cp2 .*join started`)
	s.trapped("cp2")
	job.kill()
	s.equal("steps since the first kill", s.among(`aside|restore`), "cp3 set-aside, cp3 restore")
	s.release("cp2")

	s.pawl(0, restore)
	s.equal("steps since the second", s.among(`aside|restore`), "cp3 finish-restore")
	s.healthy("cp2", "cp3", "w1")
	s.equal("objects", s.configMaps(), "before")
	s.equal("the Secret", s.sh(kubectl+"get secret password -o 'jsonpath={.data.word}' | base64 -d"), "swordfish")
	s.says(s.on("cp2", "%s", etcdctl+"get /registry/secrets/default/password | grep -ao k8s:enc:[a-z]*"), `k8s:enc:secretbox`)
	s.equal("the keys", s.on("cp2", "sha256sum /etc/kubernetes/pki/{ca.crt,sa.key}"), keys)
	s.equal("the worker's programs", s.on("w1", processes), worker)
	s.watchersStartAfresh(seen)
	s.sh(kubectl + "rollout restart deployment web && " + kubectl + "scale deployment web --replicas 0")
	s.until(lab.Operator, "test -z \"$("+kubectl+"get pods -o name)\"")
	// CoreDNS was on the host that is gone, and Kubernetes takes a minute to move it. No firewall is to blame.
	s.until(lab.Operator, "pawl plan --check >>plans")
	s.sh("! grep 'allow UDP' plans")

	// Once more, over control planes that run. The same archive gives a later revision.
	s.write("between")
	seen = s.revision("cp3")
	s.says(s.pawl(0, strings.TrimSuffix(restore, " --lost cp1,cp2")), `cp2 .*the old data is kept in /var/lib/pawl/set-aside/`)
	s.healthy("cp2", "cp3", "w1")
	s.equal("objects", s.configMaps(), "before")
	s.watchersStartAfresh(seen)
	s.on("cp2", "cd /var/lib/pawl/set-aside/*/ && grep -q /configmaps/default/between etcd/member/snap/db && test -s kubernetes/pki/ca.key")
	s.equal("what is left of etcd's data with the operator", s.sh("ls /tmp | grep -c pawl-scratch || true"), "0")
}

func TestRestoreAfterUpgrade(t *testing.T) {
	hosts := []string{"cp1", "w1", "w2"}
	mounted := map[string]lab.HostOptions{"cp1": {Tmpfs: map[string]string{"/var/lib/etcd": "400m"}}}
	s := upgradable(t, lab.Options{Planes: 1, Workers: 2, Hosts: mounted}, "", hosts...)
	s.add("backup: {to: backups, recipients: [" + s.ageKey("key.txt") + "]}")
	s.write("before")
	s.put("cp1", "/etc/kubernetes/manifests/vip.yaml",
		"{apiVersion: v1, kind: Pod, metadata: {name: vip, namespace: kube-system}, spec: {containers: [{name: vip, image: vip, command: [vip]}]}}")

	s.askForUpgrade()
	restore := s.restoreCommand(s.pawl(0, "apply -y --only cp1,w1"))
	s.equal("kubelets", s.kubelets(), kubeletsAt(lab.DefaultVersion, 2)+" v"+lab.PreviousVersion)
	s.write("after")

	s.says(s.pawl(0, restore+" -y"), `The manifest asks for `+lab.DefaultVersion+`. This run takes `+lab.PreviousVersion+` instead`,
		`The manifest still asks for `+lab.DefaultVersion)
	s.spared(`join|^w2`)
	s.healthy(hosts...)
	s.equal("objects", s.configMaps(), "before")
	s.equal("kubelets", s.kubelets(), kubeletsAt(lab.PreviousVersion, 3))
	s.says(s.sh(kubectl+"version"), `Server Version: v`+lab.PreviousVersion)
	s.says(s.on("cp1", "%s", etcdctl+"endpoint status"), ` 3\.6\.`)
	s.on("cp1", "grep -q /configmaps/default/after /var/lib/pawl/set-aside/*/etcd/member/snap/db")
	s.on("cp1", "test -s /etc/kubernetes/manifests/vip.yaml")
	s.says(restore, `-before-v`+lab.DefaultVersion)
	s.deploy("web", 2, 1)

	// What came back is a cluster like any other.
	s.pawl(0, "apply -y --only control-plane")
	s.equal("kubelets", s.kubelets(), "v"+lab.DefaultVersion+" "+kubeletsAt(lab.PreviousVersion, 2))
}
