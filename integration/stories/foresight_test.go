//go:build lab

package stories

import (
	"fmt"
	"testing"

	"github.com/pawl/pawl/integration/internal/lab"
)

const (
	// Kubernetes 1.37 removes this version of it.
	oldClass = `{apiVersion: storage.k8s.io/v1beta1, kind: VolumeAttributesClass, metadata: {name: %s}, driverName: example.com, parameters: {a: b}}`

	deadWebhook = `apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: policy}
webhooks:
  - name: policy.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: %s
    clientConfig: {service: {namespace: default, name: gone}}
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: default}}
    rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
`
)

func TestForesight(t *testing.T) {
	const beta = "apiServer: {extraArgs: {runtime-config: storage.k8s.io/v1beta1=true}}"
	s := upgradable(t, lab.Options{Planes: 1, Workers: 1}, beta, "cp1", "w1")
	programs := func() string { return s.on("cp1", "%s", processes) + s.on("w1", "%s", processes) }
	before := programs()
	refused := func(code int, patterns ...string) {
		t.Helper()
		s.says(s.pawl(code, "plan"), patterns...)
		s.says(s.pawl(code, "apply -y"), patterns...)
		s.equal("the programs", programs(), before)
		s.equal("cordoned nodes", s.cordoned(), "")
	}

	s.Log("a flag or a feature gate that does not exist costs the only control plane no moment")
	for mistake, named := range map[string]string{
		"true, event-tll: 2h}}":                           `apiServer: kube-apiserver would not start: .*unknown flag: --event-tll`,
		"true}}\nfeatureGates: {NoSuch: true}":            `unrecognized feature gate: NoSuch`,
		"true}}\nkubelet: {featureGates: {NoSuch: true}}": `kubelet.featureGates: .*unrecognized feature gate: NoSuch`,
		"true}}\netcd: {extraArgs: {no-such-flag: '1'}}":  `etcd would not start: flag provided but not defined: -no-such-flag`,
	} {
		s.edit("true}}", mistake)
		refused(2, named)
		s.edit(mistake, "true}}")
	}

	s.Log("a pod with no controller, and one with nowhere else to go")
	s.askForUpgrade()
	s.sh(kubectl + `run bare --image bare --overrides '{"spec": {"nodeName": "w1"}}'`)
	refused(1, `w1: bare-pods: it has pods that nothing would make again: default/bare`)
	s.sh(kubectl + "delete pod bare")
	s.deploy("db", 1, 0)
	s.says(s.pawl(0, "plan"), `warning: w1: placement: default/db-\S+ would be down until the node is back, since the other nodes have taints`)

	s.Log("a budget that can allow no eviction")
	s.sh(kubectl + `patch pdb db --type merge -p '{"spec": {"minAvailable": 1}}'`)
	s.sh(kubectl + "wait pdb db --for jsonpath={.status.desiredHealthy}=1")
	refused(1, `w1: budget: disruption budget db can allow no eviction of default/db-`)
	s.sh(kubectl + "delete pdb db")

	s.Log("a webhook that is down, if it fails closed")
	s.sh(kubectl+"apply -f - <<'E'\n"+deadWebhook+"E", "Fail")
	s.until(lab.Operator, "! "+kubectl+"run trial --image trial --dry-run=server")
	refused(1, `cluster: webhook: the admission webhook policy.example.com is down and fails closed, so the API refuses new pods in default`)
	s.sh(kubectl+"apply -f - <<'E'\n"+deadWebhook+"E", "Ignore")
	s.until(lab.Operator, kubectl+"run trial --image trial --dry-run=server")
	s.pawl(0, "plan")

	s.Log("an API that the release removes: in a client's requests, an add-on, and a Helm release that pawl does not keep")
	s.putFiles(lab.Operator, map[string]string{"old/Chart.yaml": "{apiVersion: v2, name: old, version: 1.0.0}", "old/templates/class.yaml": fmt.Sprintf(oldClass, "charted")})
	s.manifestAt(lab.PreviousVersion, "cp1", "w1")
	s.add(beta + "\naddons: [{name: old, helm: {chart: ./old}}]")
	s.pawl(0, "apply -y")
	s.edit("{name: old, helm: {chart: ./old}}", "{name: classes, objects: '"+fmt.Sprintf(oldClass, "plain")+"'}")
	s.askForUpgrade()
	refused(1, `a client has asked for volumeattributesclasses of storage.k8s.io/v1beta1, which 1.37 removes`,
		`the Helm release default/old has VolumeAttributesClass of storage.k8s.io/v1beta1`, `add-on classes has VolumeAttributesClass`)

	s.Log("a flag that the new release does not know is refused by its own program")
	s.manifestAt(lab.DefaultVersion, "cp1", "w1")
	s.add("scheduler: {extraArgs: {no-such-flag: '1'}}")
	s.says(s.pawl(1, "apply -y --waive removed-api:cluster --reason unused"), `step fetch: kube-scheduler v`+lab.DefaultVersion+` would not start: .*unknown flag: --no-such-flag`)
	s.on("cp1", "! ls /etc/kubernetes/manifests/pawl-try*")
	s.until("cp1", "(($(pgrep -cx kube-scheduler) == 1))")
	s.equal("the programs", programs(), before)
	s.edit("no-such-flag", "v")
	s.pawl(0, "apply -y --waive removed-api:cluster --reason unused")
	s.upgraded("cp1", "w1")
}
