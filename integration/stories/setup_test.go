//go:build lab

package stories

import (
	"strings"
	"testing"

	"github.com/pawl/pawl/integration/internal/lab"
)

const (
	admissionSections = `files:
  - {path: /etc/kubernetes/admission/config.yaml, content: {fromFile: admission.yaml}, restarts: kube-apiserver}
apiServer:
  extraArgs: {admission-control-config-file: /admission/config.yaml}
  extraVolumes: [{name: admission, hostPath: /etc/kubernetes/admission, mountPath: /admission, readOnly: true}]`
	podSecurity = `apiVersion: apiserver.config.k8s.io/v1
kind: AdmissionConfiguration
plugins:
  - name: PodSecurity
    configuration:
      apiVersion: pod-security.admission.config.k8s.io/v1
      kind: PodSecurityConfiguration
      defaults: {enforce: baseline}
      exemptions: {namespaces: [kube-system, kube-flannel]}
`
	schedulerPatch = `kubeadm: {patches: [{target: kube-scheduler, patch: "metadata: {labels: {patched: 'yes'}}"}], `
)

func (s story) enforcesPodSecurity(planes ...string) {
	s.Helper()
	for _, plane := range planes {
		s.says(s.sh("! "+kubectl+"--server https://%s:6443 run root --image root --privileged 2>&1", s.Address(plane)), `violates PodSecurity "baseline`)
	}
}

func TestAdmissionFile(t *testing.T) {
	s := upgradable(t, lab.Options{Planes: 2, Workers: 1}, "", "cp1", "w1")
	s.sh(kubectl + "run root --image root --privileged --dry-run=server")
	s.put(lab.Operator, "admission.yaml", podSecurity)
	s.add(admissionSections)
	s.edit("kubeadm: {", schedulerPatch)
	s.says(s.pawl(0, "plan"), `/etc/kubernetes/admission/config.yaml`, `enforce: baseline`)
	s.pawl(0, "apply -y")
	s.enforcesPodSecurity("cp1")
	s.on("w1", "test ! -e /etc/kubernetes/admission")

	// Only the file changes, and the API server does not start with it.
	s.sh("sed -i s/baseline/basic/ admission.yaml")
	s.says(s.pawl(3, "apply -y --timeout 10s"), `halted: continue-after-unhealthy`)
	s.sh("sed -i s/basic/baseline/ admission.yaml; rm -r .pawl")
	s.pawl(0, "apply -y")
	s.equal("steps", s.among(`roll|configure`), "cp1 roll-back")
	s.enforcesPodSecurity("cp1")

	s.edit("workers:\n", "  - {address: "+s.Address("cp2")+", name: cp2}\nworkers:\n")
	s.pawl(0, "apply -y")
	s.askForUpgrade()
	s.pawl(0, "apply -y")
	s.spared("configure")
	s.enforcesPodSecurity("cp1", "cp2")
	s.until(lab.Operator, "(($("+kubectl+"get pods -A -l patched=yes -o name | wc -l) == 2))")
	s.pawl(0, "plan --check --state empty")

	// A restore gives its blank host the setup, and keeps no copy of it as the host's own.
	s.edit("files:\n", "files:\n  - {path: /etc/motd.d/site, content: ours}\n")
	restore := s.restoreCommand(s.pawl(0, "backup --to backups --recipient "+s.ageKey("key.txt")))
	s.pawl(0, restore+" -y")
	s.equal("steps", s.among("cp1 configure"), "")
	s.on("cp1", "test -s /etc/motd.d/site")
	s.enforcesPodSecurity("cp1", "cp2")
	s.edit("  - {path: /etc/motd.d/site, content: ours}\n", "")

	s.edit(admissionSections, "")
	s.edit(schedulerPatch, "kubeadm: {")
	s.pawl(0, "apply -y")
	s.sh(kubectl + "run root --image root --privileged --dry-run=server")
	for _, plane := range []string{"cp1", "cp2"} {
		s.on(plane, "test ! -e /etc/kubernetes/admission/config.yaml && ! grep -rE 'patched|/admission' /etc/kubernetes/manifests")
	}
	s.healthy(s.Hosts()...)
}

// offer puts a package in a repository of the host's own. script is what it runs once it is installed.
func (s story) offer(host, name, version, script string) {
	s.Helper()
	s.put(host, "/tmp/postinst", "#!/bin/bash\n"+script+"\n")
	s.on(host, `mkdir -p /srv/debs /tmp/deb/DEBIAN && cd /srv/debs && mv /tmp/postinst /tmp/deb/DEBIAN
		printf 'Package: %[1]s\nVersion: %[2]s\nArchitecture: all\nMaintainer: lab\nDescription: a test\n' >/tmp/deb/DEBIAN/control
		dpkg-deb -b /tmp/deb %[1]s_%[2]s.deb >/dev/null
		for deb in *.deb; do dpkg-deb -f $deb; echo "Filename: ./$deb"; echo "Size: $(stat -c %%s $deb)"; echo "SHA256: $(sha256sum <$deb | cut -c-64)"; echo; done >Packages
		echo 'deb [trusted=yes] file:/srv/debs ./' >/etc/apt/sources.list.d/own.list`, name, version)
}

func TestGroups(t *testing.T) {
	const group = `groups:
  - name: db
    kubelet: {maxPods: 40}
    labels: {tier: data}
    sysctl: {vm.swappiness: "7", fs.inotify.max_user_watches: "524288"}
    modules: [ip_vs]
    packages: [agent]
    files: [{path: /etc/agent/token, content: "${secret:agent-token}"}, {path: /etc/issue, content: "ours\n"}]`
	s := begin(t, lab.Options{Planes: 1, Workers: 3})
	s.manifest(s.Hosts()...)
	for _, host := range []string{"w1", "w2"} {
		s.offer(host, "agent", "1", "")
	}
	s.sh("printf %s >agent-token", mark)
	s.add(group)
	s.edit("name: w1}", "name: w1, group: db}")
	const setup = "sysctl -n vm.swappiness; lsmod | grep -c ip_vs; dpkg-query -W agent 2>&1 | cut -f1; cat /etc/issue; stat -c %%a /etc/agent/token 2>&1; true"
	blank := s.on("w2", setup)
	maxPods := func(want string) {
		t.Helper()
		s.until(lab.Operator, "[[ $("+kubectl+"get nodes -o 'jsonpath={.items[*].status.capacity.pods}') == '"+want+"' ]]")
	}
	s.pawl(0, "apply -y")
	s.equal("w1's setup", s.on("w1", setup), "7\n1\nagent\nours\n600")
	s.equal("w2's", s.on("w2", setup), blank)
	maxPods("110 40 110 110")

	// A running node joins the group, with a field of its own.
	s.edit("name: w2}", "name: w2, group: db, kubelet: {maxPods: 30}}")
	s.pawl(0, "apply -y")
	s.equal("steps", s.among(`configure`), "w2 configure")
	s.equal("w2's setup", s.on("w2", setup), s.on("w1", setup))
	s.equal("the group's nodes", s.sh(kubectl+"get nodes -l tier=data -o name | xargs"), "node/w1 node/w2")

	before := map[string]string{}
	for _, host := range s.Hosts() {
		before[host] = s.on(host, processes)
	}
	s.edit("maxPods: 40", "maxPods: 50")
	s.pawl(0, "apply -y")
	s.ran("w1 configure", "w1 confirm")
	for host, was := range before {
		var restarted string
		for line := range strings.Lines(s.on(host, processes) + "\n") {
			if !strings.Contains(was+"\n", line) {
				restarted += strings.Fields(line)[0]
			}
		}
		s.equal("what restarted on "+host, restarted, map[string]string{"w1": "kubelet"}[host])
	}
	maxPods("110 50 30 110")

	// Hand edits show, and are mended. A secret's new value reaches its hosts.
	s.on("w1", "echo theirs >/etc/issue; sysctl -w vm.swappiness=9")
	s.says(s.pawl(5, "plan --check --state empty"), `-theirs`, `vm.swappiness`)
	s.sh("printf %sNew >agent-token", mark)
	s.pawl(0, "apply -y")
	s.equal("the secret", s.on("w2", "cat /etc/agent/token"), mark+"New")
	s.must(s.Reboot(t.Context(), "w1"))
	s.equal("w1's setup after a boot", s.on("w1", setup), "7\n1\nagent\nours\n600")
	s.sh("! grep -r %s .pawl *.log", mark)

	s.edit(", group: db, kubelet: {maxPods: 30}", "")
	s.add("kubelet: {podsPerCore: 100}")
	s.pawl(0, "apply -y")
	s.equal("w2 after it has left the group", s.on("w2", setup), blank)
	s.equal("a limit that pawl would raise", s.on("w1", "sysctl -n fs.inotify.max_user_watches"), "524288")
	maxPods("110 50 110 110")
	s.pawl(0, "plan --check")
}
