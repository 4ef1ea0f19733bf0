//go:build lab

package stories

import (
	"regexp"
	"testing"

	"github.com/pawl/pawl/integration/internal/lab"
)

// firstRelease is the commit whose logs, backups and clusters every later pawl must open.
const firstRelease = "32db7dc"

// Each section leaves a digest or a record behind, which today's pawl must read as in force.
const releasedSections = `apiServer: {extraArgs: {event-ttl: 2h}}
kubelet: {maxPods: 150}
containerd: {registries: [{host: registry.example.com, login: login.txt}]}
rollout: {beforeDrain: "true"}
staticPods:
  vip: {apiVersion: v1, kind: Pod, metadata: {name: vip, namespace: kube-system}, spec: {containers: [{name: vip, image: vip, command: [vip], env: [{name: A, value: b}]}]}}
addons:
  - {name: key, path: key.yaml, params: {key: ` + addonSecret + `}}
  - {name: paint, helm: {chart: ./paint, values: {colour: red}}}`

func TestReleasedPawl(t *testing.T) {
	s := begin(t, lab.Options{Planes: 1, Workers: 1})
	s.must(s.InstallPawlAt(t.Context(), firstRelease))
	released := func(args string) string { s.Helper(); return s.sh("pawl-%s %s 2>&1", firstRelease, args) }
	s.putFiles(lab.Operator, paintChart)
	s.putFiles(lab.Operator, map[string]string{
		"login.txt": "robot:hunter2",
		"key.yaml":  `{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {key: "{{ .Params.key }}"}}`,
	})
	s.manifest("cp1", "w1")
	s.add(releasedSections)
	released("apply -y")
	s.write("before")
	backup := released("backup --to backups --recipient " + s.ageKey("key.txt"))
	history := released("audit -o json")
	s.sh("grep -rq %s .pawl", addonSecret)

	s.says(s.sh("! pawl import ops@%s 2>&1", s.Address("cp1")), `name: w1`, `incomplete, and would take back .*kube-apiserver.*static-pods`)

	s.Log("its log is whole, and its cluster needs no restart")
	running := func() string {
		return s.on("cp1", processes) + s.on("w1", processes) + s.sh(kubectl+"get pods -A -o name")
	}
	before := running()
	s.pawl(0, "audit --verify --head "+regexp.MustCompile(`Log head: (\w+)`).FindStringSubmatch(backup)[1])
	s.equal("the log", s.sh("pawl audit -o json"), history)
	s.says(s.pawl(0, "apply -y"), `encrypt`, `NetworkPolicy`)
	s.spared(`configure|restart|addon|network|rewrite|prepare`)
	s.pawl(0, "apply -y --state empty")
	s.pawl(0, "plan --check")
	s.says(s.pawl(0, "import ops@"+s.Address("cp1")), `event-ttl: 2h`)
	s.equal("what runs", running(), before)
	s.equal("files with the add-on's secret", s.sh("grep -rl %s .pawl empty || true", addonSecret), "")

	s.Log("its release is still pawl's to change")
	s.edit("colour: red", "colour: blue")
	s.says(s.pawl(0, "apply -y"), "update Helm release paint")
	s.edit("colour: blue", "colour: red")

	s.Log("its backup brings the cluster back")
	s.write("after")
	s.must(s.Wipe(t.Context(), "cp1"))
	s.pawl(0, s.restoreCommand(backup)+" -y --lost cp1")
	s.healthy("cp1", "w1")
	s.equal("objects", s.configMaps(), "before")
	s.pawl(0, "apply -y")
	s.pawl(0, "plan --check")
	s.pawl(0, "audit --verify")
}
