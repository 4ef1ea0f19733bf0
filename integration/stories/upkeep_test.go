//go:build lab

package stories

import (
	"testing"

	"github.com/pawl/pawl/integration/internal/lab"
)

func TestPatch(t *testing.T) {
	s := begin(t, lab.Options{Planes: 1, Workers: 3})
	s.manifest(s.Hosts()...)
	s.add(`rollout: {afterDrain: 'dpkg-query -W tool >/var/tmp/after-drain'}`)
	s.pawl(0, "apply -y")
	s.deploy("web", 2, 1)
	for _, host := range s.Hosts() {
		s.offer(host, "tool", "1", "")
		s.offer(host, "cri-tools", "1", "")
		s.on(host, "apt-get -qq update && apt-get -qq install tool cri-tools && touch /run/not-rebooted")
		s.offer(host, "cri-tools", "2", "")
	}
	s.offer("w1", "tool", "2", "touch /var/tmp/updating; while [[ -e /var/tmp/updating ]]; do sleep 0.1; done")
	s.offer("w2", "tool", "2", "touch /run/reboot-required")

	patch := s.launch("patch", "patch -y")
	s.until("w1", "test -e /var/tmp/updating")
	s.equal("the cordoned node", s.cordoned(), "w1")
	s.equal("its pods", s.sh(kubectl+"get pods --field-selector spec.nodeName=w1 -o name"), "")
	patch.kill()
	s.on("w1", "rm /var/tmp/updating")
	s.sh("rm -r .pawl")
	s.pawl(0, "patch -y")
	s.equal("steps", s.among(`drain|patch`), "w2 drain, w2 after-drain, w2 patch")
	for host, want := range map[string]string{"cp1": "1 1 up", "w1": "1 2 up", "w2": "1 2 rebooted", "w3": "1 1 up"} {
		s.equal("cri-tools, tool and the boot of "+host, s.on(host, `dpkg-query -W -f '${Version} ' cri-tools tool; [[ -e /run/not-rebooted ]] && echo up || echo rebooted`), want)
	}
	s.equal("what the hook saw", s.on("w1", "cut -f2 /var/tmp/after-drain"), "1")
	s.healthy(s.Hosts()...)

	s.on("w3", "touch /run/reboot-required")
	s.sh(kubectl + "cordon w1")
	s.says(s.pawl(0, "status -o wide"), `OS +KERNEL +RUNTIME +CORDON +REBOOT`, `w1 .*Debian.* \d+\.\d+.* containerd \S+ +other +-`, `w3 .* - +pending`)

	// A host whose updates are unknown does not pass for one that has none.
	s.on("w2", "echo 'deb [trusted=yes] %s/gone ./' >/etc/apt/sources.list.d/gone.list", lab.Mirror)
	s.says(s.pawl(1, "patch -y"), `could not refresh the lists of packages`)
	s.spared("drain")
}

func TestMaintenance(t *testing.T) {
	s := begin(t, lab.Options{Planes: 1, Workers: 3})
	s.manifest(s.Hosts()...)
	s.add("remediation: {after: 10s, converge: true}")
	s.pawl(0, "apply -y")
	s.deploy("web", 2, 1)
	s.says(s.pawl(2, "maintenance start w1 -y"), `--reason`)
	s.pawl(0, `maintenance start w1 -y --reason "new disk"`)
	s.equal("its pods", s.sh(kubectl+"get pods --field-selector spec.nodeName=w1 -o name"), "")
	s.says(s.sh(kubectl+`get node w1 -o 'jsonpath={.metadata.annotations.pawl/maintenance}'`), `"reason":"new disk"`, `"user":"root"`)
	const node = kubectl + "get node w1 -o 'jsonpath={.metadata.uid} {.metadata.labels} {.spec.unschedulable}'"
	before := s.sh(node)

	// With its kubelet stopped, the policy would restart it and then join it afresh.
	s.on("w1", "systemctl stop kubelet; ls /var/lib/pawl/jobs >jobs")
	s.until(lab.Operator, kubectl+"get node w1 | grep NotReady")
	s.pawl(0, "apply -y")
	s.sh("sleep 11")
	s.pawl(0, "apply -y")
	s.on("w1", "! pgrep -x kubelet && ls /var/lib/pawl/jobs | cmp - jobs")

	s.must(s.Off(t.Context(), "w1"))
	s.sh("sleep 11; rm -r .pawl")
	for _, worker := range []string{"w1", "w2", "w3"} {
		s.edit("name: "+worker+"}", "name: "+worker+", labels: {rack: a}}")
	}
	s.pawl(0, "apply -y")
	s.equal("steps", s.among(`w1`), "")
	s.equal("the labelled nodes", s.sh(kubectl+"get nodes -l rack=a -o name | xargs"), "node/w2 node/w3")
	s.says(s.pawl(0, "status --state empty"), `w1 .* in maintenance since .*, by root@operator: new disk`)
	s.pawl(0, "plan --check --state empty")
	s.says(s.pawl(3, "reboot w2 -y --timeout 5s"), `w1: maintenance`, `maxUnavailable allows 1`)
	s.says(s.pawl(3, "maintenance end w1 -y --timeout 5s"), `w1: ssh`)
	s.equal("its Node", s.sh(node), before)

	s.must(s.On(t.Context(), "w1"))
	s.pawl(0, "maintenance end w1 -y --state elsewhere")
	s.healthy(s.Hosts()...)
	s.pawl(0, "apply -y")
	s.ran("w1 label")
}

func TestSupport(t *testing.T) {
	s := begin(t, lab.Options{Planes: 1, Workers: 2})
	s.manifest(s.Hosts()...)
	s.put(lab.Operator, "admission.yaml", podSecurity)
	s.sh("printf %[1]sFlag >flag; printf %[1]sFile >token", mark)
	s.add(admissionSections + `
scheduler: {extraArgs: {v: "2", vmodule: "${secret:flag}=1"}}
controllerManager: {extraArgs: {v: "2", vmodule: ` + mark + `Inline=1}}
groups: [{name: db, files: [{path: /etc/agent/token, content: "${secret:token}"}]}]
addons: [{name: key, path: key.yaml}]`)
	s.put(lab.Operator, "key.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: key, namespace: default}, stringData: {key: "+mark+"Addon}}")
	s.edit("name: w1}", "name: w1, group: db}")
	s.pawl(0, "apply -y")
	s.on("cp1", "grep -rq %[1]sFlag /var/log/pods && grep -rq %[1]sInline /var/log/pods", mark)
	s.on("w1", "{ cat /etc/agent/token; echo; cat /var/lib/kubelet/pki/kubelet-client-current.pem; } >>/var/log/lab/kubelet.service.log")

	s.sh("sed -i s/baseline/basic/ admission.yaml")
	s.pawl(3, "apply -y --timeout 10s")
	s.must(s.Off(t.Context(), "w2"))
	const cause = `configuration error: enforce: must be one of`
	s.says(s.pawl(0, "logs cp1 kube-apiserver"), cause)
	s.says(s.pawl(0, "logs w1 --state empty -n 50"), `== kubelet ==`, `== containerd ==`, `== pawl ==`)
	s.says(s.pawl(2, "logs w1 etcd"), `w1 has no log of etcd`)
	s.says(s.pawl(1, "logs w2 --timeout 10s"), `w2: `)

	s.says(s.pawl(0, "support --out support.tar.gz"), `lacks the logs of w2`, `with the logs of 2 hosts`)
	s.sh("tar -xzf support.tar.gz")
	s.says(s.sh("cat lab-support/hosts/cp1/kube-apiserver*"), cause)
	s.says(s.sh("cd lab-support; cat log.jsonl version.txt status.txt; ls"), `continue-after-unhealthy`, `pawl \S+ linux`, `1\.37\.2`, `plan.json`)
	s.equal("secrets in the archive", s.sh("grep -rlE '%s|PRIVATE KEY|LS0tLS1CRUdJTi' lab-support; true", mark), "")
	s.says(s.pawl(2, "support --out support.tar.gz"), `is there already`)
}
