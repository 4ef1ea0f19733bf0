//go:build lab

package stories

import (
	"strings"
	"testing"

	"github.com/pawl/pawl/integration/internal/lab"
)

var fiveHosts = []string{"cp1", "cp2", "cp3", "w1", "w2"}

func TestUpgrade(t *testing.T) {
	s := upgradable(t, lab.Options{Planes: 3, Workers: 2}, "", fiveHosts...)
	s.deploy("web", 2, 1)
	identity := s.identity("cp1")

	s.edit(lab.PreviousVersion, "1.73.2")
	s.says(s.pawl(2, "apply -y"), `the way to 1.73.2 leads through 1.38`)
	s.edit("1.73.2", lab.DefaultVersion)

	s.sh(`setsid -f bash -c 'while :; do ` + kubectl + `get deployment web -w -o "jsonpath=available:{.status.availableReplicas}{\"\n\"}"; done' >available 2>/dev/null </dev/null`)
	stop := s.keepWriting()
	s.says(s.pawl(0, "apply -y"), `/var/lib/pawl/snapshots/before-v`+lab.DefaultVersion+`.db on cp1`)
	s.wroteThroughout(stop())
	s.equal("available replicas, as watched", s.sh("sort -u available | xargs"), "available:1 available:2")

	s.equal("the order", s.among(`snapshot|upgrade`), "cp1 snapshot, cp1 upgrade-etcd, cp2 upgrade-etcd, cp3 upgrade-etcd, "+
		"cp1 snapshot, cp1 upgrade-plane, cp2 upgrade-plane, cp3 upgrade-plane, "+
		"cp1 upgrade-kubelet, cp2 upgrade-kubelet, cp3 upgrade-kubelet, w1 upgrade-kubelet, w2 upgrade-kubelet")
	s.upgraded(fiveHosts...)
	s.equal("the cluster's identity", s.identity("cp1"), identity)
	s.says(s.on("cp1", "/opt/lab/images/etcd/3.6.17/etcdutl snapshot status -w json /var/lib/pawl/snapshots/before-v*.db"), `"totalKey":\d{3}`)
	s.pawl(0, "plan --check")
	s.matchesModel()
}

func kubeletsAt(version string, nodes int) string {
	return strings.TrimSpace(strings.Repeat("v"+version+" ", nodes))
}

// upgraded asks the cluster itself whether all of it runs the new version.
func (s story) upgraded(nodes ...string) {
	s.Helper()
	s.healthy(nodes...)
	s.equal("kubelets", s.kubelets(), kubeletsAt(lab.DefaultVersion, len(nodes)))
	s.equal("cordoned nodes", s.cordoned(), "")
	// Its own controller replaces kube-proxy's pods, once the new controller manager leads.
	s.sh(kubectl + "rollout status daemonset kube-proxy -n kube-system --timeout=3m")
	s.equal("images", s.sh(kubectl+"get pods,daemonsets -n kube-system -o yaml | grep -oE 'image: registry.k8s.io/(kube-|etcd).*' | sed 's/.*://' | sort -u | xargs"),
		"3.7.0-0 v"+lab.DefaultVersion)
}

func TestUpgradeKilled(t *testing.T) {
	s := upgradable(t, lab.Options{Planes: 3, Workers: 2}, "", fiveHosts...)
	s.sh(kubectl + "cordon w1")
	s.deploy("db", 1, 1)
	s.sh(kubectl + "uncordon w1")
	s.watchKubeadm()
	s.askForUpgrade()

	const command = `apply -y --waive "foresight:*" --reason "the budget is lifted in time"`
	apply := s.launch("apply", command)
	s.until("cp2", "grep 'Moving new manifest.*kube-apiserver' /var/lib/pawl/jobs/*/output && pkill -STOP -x kubeadm")
	apply.kill()
	// As if the kill had come between kubeadm's two moves.
	s.on("cp2", "pkill -KILL -x kubeadm; rm /etc/kubernetes/manifests/kube-apiserver.yaml")
	s.equal("upgrades so far", s.among(`upgrade-plane`), "cp1 upgrade-plane, cp2 upgrade-plane")
	// And as if the first had not reached its last phases.
	const binding = "clusterrolebinding kubeadm:get-nodes"
	s.on("cp1", admin+"--server https://%s:6443 delete "+binding, s.Address("cp1"))

	apply = s.launch("apply", command)
	apply.prints(`w2 .* held by disruption budget db`)
	apply.kill()
	s.equal("upgrades since", s.among(`snapshot|upgrade`), "cp2 upgrade-plane, cp3 upgrade-plane, "+
		"cp1 upgrade-kubelet, cp2 upgrade-kubelet, cp3 upgrade-kubelet, w1 upgrade-kubelet")
	s.equal("cordoned nodes", s.cordoned(), "w2")

	s.sh("rm -r .pawl; " + kubectl + "delete pdb db")
	s.pawl(0, "apply -y")
	s.ran("w2 drain", "w2 upgrade-kubelet", "w2 uncordon", "w2 confirm")
	s.sh(kubectl + "get " + binding)
	s.upgraded(fiveHosts...)
}

func TestUnhealthyAfterUpgrade(t *testing.T) {
	// The hook runs once the node has been verified, and breaks it if told to.
	const rollout = "rollout: {maxUnavailable: 3, afterHealthy: '! mv /root/break /root/broken || { systemctl stop kubelet; chmod -x /usr/local/bin/kubelet; }'}"
	hosts := []string{"cp1", "w1", "w2", "w3", "w4"}
	s := upgradable(t, lab.Options{Planes: 1, Workers: 4, Hosts: map[string]lab.HostOptions{"w4": {Hostname: "w4.example.com"}}}, rollout, hosts...)
	s.askForUpgrade()
	s.pawl(0, "apply -y --only control-plane")
	s.spared(`^w`)

	s.on("w1", "touch break")
	s.says(s.pawl(3, "apply -y --timeout 15s"), `halted: continue-after-unhealthy\n +w1: kubelet`)
	s.equal("nodes drained", s.among(`drain`), "w1 drain")

	s.on("w1", "chmod +x /usr/local/bin/kubelet")
	s.edit("maxUnavailable: 3", "maxUnavailable: 1")
	s.on("w3", "mv /var/lib/kubelet/config.yaml /root")
	s.says(s.pawl(1, "apply -y"), `w3: step upgrade-kubelet: kubeadm upgrade failed`)
	s.equal("steps", s.among(`restart|drain`), "w1 restart, w2 drain, w3 drain")

	s.on("w3", "mv config.yaml /var/lib/kubelet")
	s.edit(", name: w4}", "}")
	s.pawl(0, "apply -y")
	s.spared(`^(cp1|w1|w2) `)
	s.upgraded(hosts...)

	s.sh("sed -i /10.77.0.24/d pawl.yaml")
	s.pawl(0, "apply -y --prune w4")
	s.healthy(hosts[:4]...)
}

func TestBudgetHoldsDrain(t *testing.T) {
	s := upgradable(t, lab.Options{Planes: 1, Workers: 2}, "rollout: {drainTimeout: 6s}", "cp1", "w1", "w2")
	s.sh(kubectl + "cordon w2")
	s.deploy("db", 1, 1)
	s.askForUpgrade()
	for range 3 {
		s.says(s.pawl(1, `apply -y --waive foresight:w1 --reason "it may be lifted"`), `drain: waiting for pod default/db-\S+, held by disruption budget db`,
			`w1: step drain: it was not drained within 6s: pod default/db-\S+, held by disruption budget db`)
		s.equal("cordoned nodes", s.cordoned(), "w2")
	}

	s.sh(kubectl + `run bare --image bare --overrides '{"spec": {"nodeName": "w1"}}'`)
	s.says(s.pawl(1, `apply -y --waive budget:w1,foresight:w1 --reason "agreed with its owner"`), `step drain: it has pods that nothing would make again: default/bare`)
	s.pawl(0, `apply -y --waive budget:w1,bare-pods:w1 --reason "agreed with its owner"`)
	s.says(s.pawl(0, "audit"), `waive budget:w1: agreed with its owner`)
	s.equal("kubelets", s.kubelets(), kubeletsAt(lab.DefaultVersion, 3))
	s.equal("the operator's own cordon", s.cordoned(), "w2")

	s.sh(kubectl + "rollout status deployment db --timeout=2m")
	s.must(s.Off(t.Context(), "w1"))
	s.manifest("cp1", "w2")
	s.says(s.pawl(0, "apply -y --prune w1"), `warning: w1: removed from the cluster, but the host was not cleaned`)
	s.sh(kubectl + "uncordon w2")
	s.healthy("cp1", "w2")
}

// The control plane also has a static pod of the operator's.
func TestUpgradeOneNode(t *testing.T) {
	const vip = `staticPods: {vip: {apiVersion: v1, kind: Pod, metadata: {name: vip, namespace: kube-system}, spec: {
  containers: [{name: vip, image: vip, command: [vip]}], volumes: [{name: conf, hostPath: {path: /etc/kubernetes/admin.conf}}]}}}`
	const tmp = "/etc/kubernetes/tmp"
	s := begin(t, lab.Options{
		Planes: 1, Versions: []string{lab.PreviousVersion, lab.DefaultVersion},
		Hosts: map[string]lab.HostOptions{"cp1": {Tmpfs: map[string]string{tmp: "400m"}}},
	})
	s.manifestAt(lab.PreviousVersion, "cp1")
	s.add(vip)
	s.trap("cp1")
	apply := s.launch("apply", "apply -y")
	s.trapped("cp1")
	s.on("cp1", "grep /etc/kubernetes/super-admin.conf /etc/kubernetes/manifests/vip.yaml")
	s.release("cp1")
	apply.exits(0)

	s.askForUpgrade()
	s.on("cp1", "cd %s; mkdir kubeadm-backup-etcd-2020-0{1,2,3}; head -c 390M /dev/zero >ballast", tmp)
	s.says(s.pawl(1, "apply -y"), `warning: the API endpoint will be down during upgrade-plane on cp1`, `step fetch: `+tmp+` has \d+ MiB free`)
	s.ran("cp1 fetch")

	s.on("cp1", "rm %s/ballast", tmp)
	s.pawl(0, "apply -y")
	s.upgraded("cp1")
	s.says(s.on("cp1", "cd %s; echo kubeadm-backup-etcd-*", tmp), `^kubeadm-backup-etcd-\d{4}(-\d\d){5}$`)
	s.on("cp1", "grep '\"/etc/kubernetes/admin.conf' /etc/kubernetes/manifests/vip.yaml")

	// A node is not verified while such a pod is down, though nothing else shows it.
	s.on("cp1", "echo vip:broken >/etc/lab/vanished-images")
	s.edit("image: vip,", "image: 'vip:broken',")
	s.says(s.pawl(3, "apply -y --timeout 10s"), `cp1: static-pods: pod vip-cp1`)
	s.edit("image: 'vip:broken',", "image: vip,")
	s.pawl(0, "apply -y")
	s.ran("cp1 roll-back", "cp1 confirm")
}
