//go:build lab

package stories

import (
	"testing"

	"github.com/pawl/pawl/integration/internal/lab"
)

// editPod changes a static pod with sed, and waits for it to run with a word that the edit brings.
func (s story) editPod(pod, script, word string) {
	s.Helper()
	s.on("cp1", "sed '%s' /etc/kubernetes/manifests/%s.yaml >pod.yaml && mv pod.yaml /etc/kubernetes/manifests/%[2]s.yaml", script, pod)
	s.until("cp1", "ps -wwo args= -C "+pod+" | grep -e "+word+" && "+admin+"get --raw /readyz")
}

// etcd was pointed at another folder, as a restore by hand does, and the stale one is still there.
func TestMovedEtcdData(t *testing.T) {
	const live = "/srv/etcd"
	s := upgradable(t, lab.Options{Planes: 1}, "", "cp1")
	s.on("cp1", "mv /etc/kubernetes/manifests/etcd.yaml .")
	s.until("cp1", "! pgrep -x etcd")
	s.on("cp1", `cp -a /var/lib/etcd %s && echo mine >%[1]s/notes
		sed -i 's|/var/lib/etcd$|%[1]s|; s|^    - etcd$|&\n    - --quota-backend-bytes=4000000000|' etcd.yaml && mv etcd.yaml /etc/kubernetes/manifests`, live)
	s.until("cp1", admin+"create configmap first")
	s.until("cp1", admin+"label configmap first story=yes")
	kept := func(objects string) {
		t.Helper()
		s.equal("objects", s.configMaps(), objects)
		s.says(s.on("cp1", "ps -wwo args= -C etcd"), `--data-dir=`+live, `--quota-backend-bytes=4000000000`)
	}

	s.add("etcd: {extraArgs: {heartbeat-interval: '120'}}")
	s.says(s.pawl(0, "apply -y"), `keeping what was edited by hand in /etc/kubernetes/manifests/etcd.yaml: .*--data-dir`)
	kept("first")
	s.askForUpgrade()
	s.pawl(0, "apply -y")
	kept("first")
	s.upgraded("cp1")

	s.Log("a backup has every file that a flag names, or fails")
	const large = "/etc/kubernetes/pki/large.bin"
	backup := "backup --to backups --recipient " + s.ageKey("key.txt")
	s.on("cp1", "head -c 11M /dev/urandom >"+large)
	s.says(s.pawl(1, backup), `more than 10 MiB in all, and `+large)
	sum := s.on("cp1", "truncate -s 2M %s && truncate -s 9M %[1]s && sha256sum %[1]s", large)
	restore := s.restoreCommand(s.pawl(0, backup))
	s.write("second")
	s.on("cp1", "rm "+large)

	s.Log("a restore and a reset work on the live folder")
	s.pawl(0, restore+" -y")
	s.equal("objects", s.configMaps(), "first")
	s.equal("the large file", s.on("cp1", "sha256sum "+large), sum)
	s.on("cp1", "test -d %s/member -a ! -d /var/lib/etcd/member && grep -qra configmaps/default/second /var/lib/pawl/set-aside", live)
	s.pawl(0, "reset -y")
	s.equal("what is left of the folder", s.on("cp1", "ls "+live), "notes")
}

const oidcAndPod = `oidc: {issuerUrl: "https://10.77.0.2:5556", clientId: lab}
apiServer: {extraArgs: {event-ttl: 2h}}
staticPods: {vip: {apiVersion: v1, kind: Pod, metadata: {name: vip, namespace: kube-system}, spec: {containers: [{name: vip, image: vip, command: [vip]}]}}}`

func TestHandEdits(t *testing.T) {
	s := upgradable(t, lab.Options{Planes: 1, Workers: 1}, oidcAndPod, "cp1", "w1")
	s.edit("name: w1}", "name: w1, labels: {disk: ssd}, taints: [{key: special, effect: PreferNoSchedule}]}")
	s.pawl(0, "apply -y")

	s.Log("an import has all that the manifest gave the cluster")
	s.sh("pawl import ops@%s -i ~/.ssh/id_ed25519 >imported.yaml", s.Address("cp1"))
	s.says(s.sh("cat imported.yaml"), `clientId: lab`, `image: vip`, `disk: ssd`)
	s.pawl(0, "plan --check -m imported.yaml --state empty")

	s.Log("a Node that was deleted comes back as kubeadm made it")
	const made = kubectl + `get nodes -o 'jsonpath={range .items[*]}{.metadata.labels} {.metadata.annotations.kubeadm\.alpha\.kubernetes\.io/cri-socket} {.spec.taints[?(@.key!="node.kubernetes.io/not-ready")].key}{end}'`
	before := s.sh("%s", made)
	s.sh(kubectl + "delete node cp1 w1")
	s.pawl(0, "apply -y")
	s.equal("the Nodes", s.sh("%s", made), before)
	s.pawl(0, "plan --check")

	s.Log("an edited static pod is left alone when another is added")
	const vip = "/etc/kubernetes/manifests/vip.yaml"
	edited := s.on("cp1", "echo >>%s && sha256sum %[1]s", vip)
	s.edit("staticPods: {", "staticPods: {other: {apiVersion: v1, kind: Pod, metadata: {name: other, namespace: kube-system}, spec: {containers: [{name: other, image: vip, command: [vip]}]}}, ")
	s.pawl(0, "apply -y")
	s.equal("the edited pod", s.on("cp1", "test -s /etc/kubernetes/manifests/other.yaml && sha256sum "+vip), edited)

	s.Log("a file that would be replaced whole stops the run before its first change")
	s.on("w1", "echo '# mine' >>/etc/containerd/config.toml")
	const downloads = "containerd: {maxConcurrentDownloads: 5}"
	s.add(downloads)
	s.says(s.pawl(2, "apply -y"), `w1: containerd: /etc/containerd/config.toml, .* is not as pawl wrote it`)
	s.edit(downloads+"\n", "")

	s.Log("an upgrade keeps each edit, but for one of a value that the manifest sets")
	s.editPod("kube-apiserver", `s|^    - kube-apiserver$|&\n    - --service-node-port-range=20000-32767|; s|=NodeRestriction$|&,AlwaysPullImages|; s|event-ttl=2h|event-ttl=9h|`, "20000")
	for _, host := range s.Hosts() {
		s.on(host, "echo 'maxPods: 222' >>/var/lib/kubelet/config.yaml")
	}
	s.sh(kubectl + "-n kube-system set resources deployment/coredns --limits memory=512Mi && " + kubectl + "-n kube-system set env daemonset/kube-proxy GOGC=50")
	s.askForUpgrade()
	s.says(s.pawl(0, "apply -y"), `Changed by hand in kube-apiserver on cp1, and to be put back:\n +--event-ttl: 9h -> 2h`)
	s.upgraded(s.Hosts()...)
	s.says(s.on("cp1", "ps -wwo args= -C kube-apiserver"), `--service-node-port-range=20000-32767`, `NodeRestriction,AlwaysPullImages`, `--event-ttl=2h`)
	for _, host := range s.Hosts() {
		s.on(host, "grep -x 'maxPods: 222' /var/lib/kubelet/config.yaml")
	}
	s.says(s.sh(kubectl+"-n kube-system get deployment/coredns daemonset/kube-proxy -o yaml"), `memory: 512Mi`, `name: GOGC`)
	s.pawl(0, "plan --check")
}

// kubeadm is killed before it can go back, and the only API server does not start.
func TestBadSettingArrivesWithAnUpgrade(t *testing.T) {
	const mistake = "apiServer: {extraArgs: {disable-admission-plugins: no-such-plugin}}\n"
	s := upgradable(t, lab.Options{Planes: 1}, "", "cp1")
	s.write("before")
	s.askForUpgrade()
	s.edit("name: lab\n", "name: lab\n"+mistake)
	apply := s.launch("apply", "apply -y")
	s.until("cp1", "grep 'Moving new manifest.*kube-apiserver' /var/lib/pawl/jobs/*/output && ! pgrep -x kube-apiserver && pkill -STOP -x kubeadm")
	apply.kill()
	s.on("cp1", "pkill -KILL -x kubeadm; grep no-such-plugin /etc/kubernetes/manifests/kube-apiserver.yaml")

	s.edit(mistake, "")
	s.pawl(0, "apply -y")
	s.upgraded("cp1")
	s.equal("objects", s.configMaps(), "before")
	s.pawl(0, "plan --check")
}
