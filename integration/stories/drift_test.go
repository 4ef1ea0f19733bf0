//go:build lab

package stories

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pawl/pawl/integration/internal/lab"
)

const auditedSections = `audit:
  policy: |
    apiVersion: audit.k8s.io/v1
    kind: Policy
    rules:
      - level: Metadata
        resources: [{resources: [secrets]}]
kubelet: {maxPods: 50, readOnlyPort: 0, syncFrequency: 90s}
kubeProxy: {mode: nftables}
staticPods: {vip: {apiVersion: v1, kind: Pod, metadata: {name: vip, namespace: kube-system}, spec: {containers: [{name: vip, image: vip, command: [vip]}]}}}
addons:
  - {name: walls, path: walls.yaml}
  - {name: bare, objects: '{apiVersion: v1, kind: Namespace, metadata: {name: shared}}'}
  - {name: web, noWait: true, helm: {chart: ./web, values: {replicas: 1, nodes: {}}}}`

const walls = `apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: deny}
spec: {podSelector: {}, policyTypes: [Ingress]}
---
{apiVersion: v1, kind: Namespace, metadata: {name: shared, labels: {of: walls}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {key: ` + addonSecret + `}}
`

func audited(t *testing.T) story {
	t.Helper()
	s := begin(t, lab.Options{Planes: 1, Workers: 1})
	s.manifest("cp1", "w1")
	s.add(auditedSections)
	s.put(lab.Operator, "walls.yaml", walls)
	s.putFiles(lab.Operator, map[string]string{"web/Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0}", "web/templates/web.yaml": webDeployment})
	s.pawl(0, "apply -y")
	s.pawl(0, "plan --check")
	return s
}

// mends requires that a plan finds work and says so, and that an apply then takes just those steps.
func (s story) mends(shown string, steps ...string) {
	s.Helper()
	plan := s.pawl(5, "plan --check")
	s.says(plan, shown, "undo a hand edit")
	if strings.Contains(plan, addonSecret) {
		s.Errorf("the plan has a secret:\n%s", plan)
	}
	s.pawl(0, "apply -y")
	s.ran(steps...)
	s.pawl(0, "plan --check")
}

func TestDrift(t *testing.T) {
	const (
		config = "/var/lib/kubelet/config.yaml"
		sysctl = "/etc/sysctl.d/zz-pawl.conf"
		web    = kubectl + "get deployment web -o jsonpath='{.spec.replicas} {.spec.template.spec.containers[0].image} {.metadata.labels.mine}'"
	)
	s := audited(t)

	s.Log("audit logging is switched off, beside an edit of the operator's own")
	s.on("cp1", `kubectl patch --local -f /etc/kubernetes/manifests/kube-apiserver.yaml -o yaml -p '{"spec": {
		"volumes": [{"name": "pawl-audit", "$patch": "delete"}],
		"containers": [{"name": "kube-apiserver", "volumeMounts": [{"mountPath": "'$(echo /etc/kubernetes/pawl/audit-*)'", "$patch": "delete"}]}]}}' |
		sed '/--audit-/d; s|^    - kube-apiserver$|&\n    - --service-node-port-range=20000-32767|' >pod.yaml && mv pod.yaml /etc/kubernetes/manifests/kube-apiserver.yaml`)
	s.until("cp1", "ps -wwo args= -C kube-apiserver | grep -e 20000 && "+admin+"get --raw /readyz")
	s.mends(`Changed by hand in kube-apiserver on cp1, and to be put back:\n +--audit-policy-file: added /etc/kubernetes/pawl/audit-`, "cp1 configure", "cp1 confirm")
	s.says(s.on("cp1", "ps -wwo args= -C kube-apiserver"), `--audit-policy-file=`, `--audit-log-path=`, `--service-node-port-range=20000-32767`)

	s.Log("the policy's file and a static pod are edited")
	before := s.pids("cp1", "kube-apiserver")
	s.on("cp1", `sed -i s/Metadata/None/ /etc/kubernetes/pawl/audit-*/policy.yaml
		sed -i 's/"image":"vip"/"image":"other","tty":true/' /etc/kubernetes/manifests/vip.yaml`)
	s.mends(`(?s)- +- level: None\n +\+ +- level: Metadata.*vip.spec.containers\[0\].image: other -> vip`, "cp1 configure", "cp1 confirm")
	s.on("cp1", `grep '"tty":true' /etc/kubernetes/manifests/vip.yaml`)
	if s.pids("cp1", "kube-apiserver") == before {
		t.Error("the API server has not read its policy again")
	}

	s.Log("a kubelet's setting is changed on a host and in the cluster, and so is kube-proxy's")
	s.on("w1", "sed -i 's/^maxPods: 50/maxPods: 222\\npodsPerCore: 7\\nreadOnlyPort: 10255/' %s; systemctl restart kubelet", config)
	s.sh("%[1]s get configmap kubelet-config kube-proxy -o yaml | sed 's/maxPods: 50/maxPods: 222/; s/mode: nftables/mode: iptables/' | %[1]s replace -f -", kubectl+"-n kube-system")
	s.mends(`kubelet on w1, and to be put back:\n +maxPods: 222 -> 50\n +readOnlyPort: 10255 -> 0`,
		"cp1 store-settings", "w1 configure", "w1 confirm", "cp1 configure-kube-proxy")
	s.equal("the kubelet's settings", s.on("w1", "grep -E '^(maxPods|podsPerCore|readOnlyPort)' %s | xargs", config), "maxPods: 50 podsPerCore: 7")

	s.Log("a file of kernel settings is deleted, and another has a line of the operator's")
	before = s.pids("w1", "kubelet|containerd")
	s.on("w1", "rm %s; echo vm.swappiness=1 >/etc/sysctl.d/zz-pawl-kubelet.conf", sysctl)
	s.mends(sysctl, "w1 restore-files")
	s.on("w1", "grep ip_forward %s && grep -x vm.swappiness=1 /etc/sysctl.d/zz-pawl-kubelet.conf", sysctl)
	s.equal("w1's programs", s.pids("w1", "kubelet|containerd"), before)

	s.Log("an autoscaler's replicas are no drift, and nor is a label of the operator's")
	s.sh(kubectl + `patch deployment web --subresource scale --field-manager kube-controller-manager --type merge -p '{"spec": {"replicas": 3}}'`)
	s.sh(kubectl + "label deployment web mine=yes")
	s.pawl(0, "plan --check")

	s.Log("an add-on's objects are deleted and changed, and so is a release's image")
	s.sh("%[1]s delete networkpolicy deny; %[1]s set image deployment/web web=other:2", kubectl)
	s.sh(kubectl + `patch secret key -p '{"stringData": {"key": "theirs"}}'`)
	s.mends(`(?s)NetworkPolicy default/deny:.*Secret default/key data.key: \(secret\) -> \(secret\).*containers\[web\].image: other:2 -> web:1.0.0`, "apply-addon", "apply-addon")
	s.equal("the Deployment", s.sh("%s", web), "3 web:1.0.0 yes")
	s.sh(kubectl + "get networkpolicy deny")
	s.equal("revisions", s.sh(kubectl+"get secrets -l owner=helm -o name"), "secret/sh.helm.release.v1.web.v1")
	s.says(s.pawl(0, "audit"), `maxPods: 222 -> 50`, `containers\[web\].image: hidden:`)

	s.Log("an object that the API refuses to take back does not keep another from being put back")
	s.sh("%[1]s delete networkpolicy deny; %[1]s patch secret key -p '%[2]s'", kubectl, `{"immutable": true, "stringData": {"key": "theirs"}}`)
	s.pawl(0, "apply -y")
	s.sh(kubectl + "get networkpolicy deny")
	s.says(s.pawl(5, "plan --check"), `the API would not take Secret default/key`)
	s.sh(kubectl + "delete secret key")
	s.mends(`Secret default/key`, "apply-addon")

	s.Log("a release is rolled back")
	s.edit("nodes: {}", "nodes: {disk: solid-state}")
	s.pawl(0, "apply -y")
	s.sh(kubectl + "delete secret sh.helm.release.v1.web.v2") // which leaves its record as a rollback does
	s.says(s.pawl(5, "plan --check"), `values.nodes.disk: added`)
	s.pawl(0, "apply -y")
	s.pawl(0, "plan --check")

	s.Log("a flag in the operator's own file is named, and nothing is restarted for it")
	s.on("w1", "echo KUBELET_EXTRA_ARGS=--max-pods=7 >/etc/default/kubelet; systemctl restart kubelet")
	s.says(s.pawl(3, "apply -y --timeout 3s"), `w1: settings: kubelet is not as the manifest sets it: maxPods\n.*/etc/default/kubelet`)
	s.ran()
}

const adminBinding = `---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: helper}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: helper}]
`

func TestSavedPlan(t *testing.T) {
	const hook = "notify-the-pager"
	s := audited(t)
	s.edit("maxPods: 50", "maxPods: 60")
	s.edit("level: Metadata", "level: Request")
	s.edit("nodes: {}", "nodes: {disk: solid-state}")
	s.add("rollout: {beforeDrain: " + hook + "}")
	s.put(lab.Operator, "walls.yaml", walls+adminBinding)

	s.Log("the diff is the same from an empty state folder")
	plan := s.pawl(0, "plan --out change.plan")
	s.equal("the plan", s.pawl(0, "plan --state empty"), plan)
	s.says(plan, `kubelet.maxPods: 50 -> 60`, `\+ +- level: Request`, `\+ +name: cluster-admin`, "rollout.beforeDrain.run: added "+hook)
	comment := s.pawl(0, "plan -o markdown --state empty")
	s.says(comment, "Programs restarted \\| `kube-apiserver` on `cp1`<br>`kubelet` on `cp1, w1`", `Downtime \| the API`, `\+ +name: cluster-admin`, `nodeSelector.disk: hidden:`)
	for name, text := range map[string]string{"the comment": comment, "the file": s.sh("cat change.plan")} {
		for _, private := range []string{hook, addonSecret, "solid-state"} {
			if strings.Contains(text, private) {
				t.Errorf("%s has %s", name, private)
			}
		}
	}

	s.Log("it is refused once the manifest or the cluster has moved")
	const command = "apply --plan change.plan --state "
	s.edit("maxPods: 60", "maxPods: 61")
	s.says(s.pawl(2, command+"second"), `the manifest has changed since the plan was made.*\n +kubelet.maxPods: 60 -> 61`)
	s.edit("maxPods: 61", "maxPods: 60")
	s.on("w1", "mv /etc/sysctl.d/zz-pawl.conf .")
	s.says(s.pawl(2, command+"second"), `the cluster has changed since the plan was made`, `w1: kernel-files: /etc/sysctl.d/zz-pawl.conf was changed by hand`)
	s.on("w1", "mv zz-pawl.conf /etc/sysctl.d; grep -x 'maxPods: 50' /var/lib/kubelet/config.yaml")

	s.Log("it is killed twice, and the same file finishes from a new folder each time")
	for folder, step := range []string{"store-settings started", "cp1 .*configure started"} {
		apply := s.launch("apply", command+fmt.Sprint("runner", folder))
		apply.prints(step)
		apply.kill()
	}
	s.pawl(0, command+"last")
	s.on("w1", "grep -x 'maxPods: 60' /var/lib/kubelet/config.yaml")
	s.sh(kubectl + "get clusterrolebinding helper")
	s.pawl(0, "plan --check")
	s.says(s.pawl(0, "audit --state runner0"), `\+ +name: cluster-admin`, `\+ +- level: Request`)

	s.Log("its consent is spent once")
	s.edit(hook, "'true'")
	s.pawl(0, "plan --out change.plan --replace w1")
	s.pawl(0, command+"last")
	uid := s.sh(kubectl + "get node w1 -o jsonpath={.metadata.uid}")
	s.says(s.pawl(0, command+"again"), `the consent to remove it has lapsed`)
	s.on("w1", "systemctl stop ssh")
	s.says(s.pawl(3, command+"silent --timeout 3s"), `the consent to remove it has lapsed`)
	s.equal("the Node", s.sh(kubectl+"get node w1 -o jsonpath={.metadata.uid}"), uid)
}
