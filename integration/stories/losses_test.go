//go:build lab

package stories

import (
	"testing"

	"github.com/pawl/pawl/integration/internal/lab"
)

const scratchPod = `apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec:
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}, finalizers: [%[3]s]}
    spec:
      nodeSelector: {kubernetes.io/hostname: w1}
      containers: [{name: main, image: main}]
      volumes: [{name: data, emptyDir: {medium: "%[2]s"}}]
`

func TestDrainKeepsData(t *testing.T) {
	s := begin(t, lab.Options{Planes: 1, Workers: 1, Versions: []string{lab.PreviousVersion, lab.DefaultVersion}})
	s.manifestAt(lab.PreviousVersion, "cp1", "w1")
	s.add("rollout: {drainTimeout: 5s}")
	s.pawl(0, "apply -y")
	s.sh(kubectl+"apply -f - <<'E'\n"+scratchPod+"E", "db", "", "")
	s.sh(kubectl+"apply -f - <<'E'\n"+scratchPod+"E", "cache", "Memory", "example.com/cleanup")
	s.sh(kubectl + "wait --for condition=Available deployment db cache --timeout=2m")
	s.pawl(0, "plan --check")

	s.Log("each command that drains is refused before its first change")
	refused := func(args string) {
		s.Helper()
		s.says(s.pawl(1, args), `w1: empty-dir: a drain would delete the emptyDir data of default/db-\S+\n`, `deleteEmptyDirData: \[default\]`)
	}
	s.askForUpgrade()
	refused("plan")
	refused("apply -y")
	s.manifestAt(lab.PreviousVersion, "cp1")
	refused("apply -y --prune w1")
	s.manifestAt(lab.PreviousVersion, "cp1", "w1")
	refused("reboot w1 -y")
	s.equal("cordoned nodes", s.cordoned(), "")
	s.equal("kubelets", s.kubelets(), "v"+lab.PreviousVersion+" v"+lab.PreviousVersion)

	s.Log("the manifest's line allows it, and a finalizer is then named with a cure that works")
	s.add("rollout: {drainTimeout: 5s, deleteEmptyDirData: [default]}")
	s.says(s.pawl(1, "reboot w1 -y"), `pod default/cache-\S+, terminating and held by the finalizer example.com/cleanup`)
	s.sh(kubectl + `patch deployment cache --type merge -p '{"spec": {"replicas": 0}}'`)
	s.sh(kubectl + `get pods -l app=cache -o name | xargs -I{} ` + kubectl + `patch {} --type merge -p '{"metadata":{"finalizers":null}}'`)
	s.edit("5s", "1m")
	s.pawl(0, "reboot w1 -y")
	s.healthy("cp1", "w1")
}

const (
	ledgers = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: ledgers.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Ledger, plural: ledgers}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`
	claim = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s, namespace: %s}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`
)

// othersObjects prunes an add-on that took over, or came to hold, what others made.
func (s story) othersObjects() {
	s.sh(kubectl + "create namespace theirs")
	s.sh("echo '"+claim+"' | "+kubectl+"create -f -", "older", "default")
	s.sh("mkdir -p mixed; echo '"+claim+"' >mixed/older.yaml; echo '"+claim+"' >mixed/own.yaml", "older", "default", "own", "default")
	s.sh("for n in theirs shared empty; do echo '{apiVersion: v1, kind: Namespace, metadata: {name: '$n'}}' >mixed/$n.yaml; done")
	s.put(lab.Operator, "mixed/ledgers.yaml", ledgers)
	s.add("addons: [{name: mixed, path: mixed, noWait: true}]")
	s.pawl(0, "apply -y")
	s.sh("echo '"+claim+"' | "+kubectl+"create -f -", "later", "shared")
	s.sh("echo '{apiVersion: example.com/v1, kind: Ledger, metadata: {name: books}}' | " + kubectl + "create -f -")

	s.manifest("cp1")
	s.says(s.pawl(0, "apply -y --prune addon/mixed"),
		"leaving Namespace theirs: nothing shows that pawl created it", "leaving Namespace shared: it holds PersistentVolumeClaim shared/later")
	s.equal("what is left", s.sh("echo $("+kubectl+"get pvc,ledgers -A -o name; "+kubectl+"get namespace theirs shared empty --ignore-not-found -o name)"),
		"persistentvolumeclaim/older persistentvolumeclaim/later ledger.example.com/books namespace/theirs namespace/shared")
}

var paintChart = map[string]string{
	"paint/Chart.yaml":           "{apiVersion: v2, name: paint, version: 1.0.0}",
	"paint/templates/paint.yaml": `{apiVersion: v1, kind: ConfigMap, metadata: {name: paint}, data: {colour: "{{ .Values.colour }}"}}`,
}

// othersRelease lists a release that someone else installed with other values.
func (s story) othersRelease() {
	const colour = kubectl + "get configmap paint -o jsonpath={.data.colour}"
	s.putFiles(lab.Operator, paintChart)
	s.add("addons: [{name: paint, helm: {chart: ./paint, values: {colour: red}}}]")
	s.pawl(0, "apply -y")
	// Without pawl's record and label, it is what the helm command leaves.
	s.sh("%[1]s -n kube-system delete configmap pawl-addons; %[1]s label secret -l name=paint pawl/fingerprint-", kubectl)

	s.edit("colour: red", "colour: blue")
	for _, command := range []string{"plan", "apply -y"} {
		s.says(s.pawl(1, command), "pawl did not make revision 1 of the Helm release default/paint", "--replace addon/paint")
	}
	s.equal("the release's value", s.sh(colour), "red")
	s.says(s.pawl(0, "apply -y --replace addon/paint"), "take over Helm release paint")
	s.equal("the release's value", s.sh(colour), "blue")
}
