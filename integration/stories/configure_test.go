//go:build lab

package stories

import (
	"testing"

	"github.com/pawl/pawl/integration/internal/lab"
)

// pids names each of the programs that runs on a host, with its process id.
func (s story) pids(host, programs string) string {
	s.Helper()
	return s.on(host, "pgrep -l '^(%s)' | sort -k2", programs)
}

func TestReconfigure(t *testing.T) {
	s := begin(t, lab.Options{Planes: 2, Workers: 1})
	s.manifest(s.Hosts()...)
	s.add("controllerManager: {extraArgs: {v: '2'}}")
	s.pawl(0, "apply -y")
	s.spared(`store|configure`)
	s.on("cp2", "pgrep -f 'kube-controller-manager.* --v=2'")

	// Each change restarts only what it belongs to, and drains nothing.
	others := s.pids("cp2", "etcd|kube-api|kube-contr|containerd")
	s.edit("port: 6443", "port: 6443, alternativeNames: [api.example.com]")
	s.add("scheduler: {extraArgs: {v: '3'}}\nkubelet: {maxPods: 50}\nkubeProxy: {mode: nftables}")
	s.says(s.pawl(0, "apply -y"), `cp1 +configure +new settings for kubelet, kube-scheduler, certificate`)
	s.ran("cp1 store-settings", "cp1 configure", "cp1 confirm", "cp2 configure", "cp2 confirm", "w1 configure", "w1 confirm", "cp1 configure-kube-proxy")
	s.equal("cp2's other programs", s.pids("cp2", "etcd|kube-api|kube-contr|containerd"), others)
	s.on("cp2", "pgrep -f 'kube-scheduler.* --v=3'")
	s.on("w1", "grep -x 'maxPods: 50' /var/lib/kubelet/config.yaml")
	s.until(lab.Operator, "openssl s_client -connect 10.77.0.12:6443 </dev/null | openssl x509 -text | grep api.example.com")
	s.says(s.sh(kubectl+"get configmap kube-proxy -n kube-system -o yaml"), `mode: nftables`)

	// An image that cannot be pulled stops no member.
	member := s.pids("cp1", "etcd")
	s.on("cp1", "echo 3.7.99 >/etc/lab/unpullable-images")
	s.add("etcd: {imageTag: 3.7.99-0}")
	s.says(s.pawl(1, "apply -y"), `cp1: step configure: could not pull \S+/etcd:3.7.99-0`)
	s.equal("cp1's etcd", s.pids("cp1", "etcd"), member)
	s.edit("etcd: {imageTag: 3.7.99-0}", "")

	// A setting that leaves the manifest leaves the nodes. With the log lost, too.
	s.sh("rm -r .pawl")
	s.edit("kubelet: {maxPods: 50}", "etcd: {extraArgs: {snapshot-count: '5000'}}\ncontainerd: {maxConcurrentDownloads: 9}")
	s.pawl(0, "apply -y")
	s.on("w1", "! grep maxPods /var/lib/kubelet/config.yaml && containerd config dump | grep 'max_concurrent_downloads = 9'")
	s.on("cp2", "pgrep -f 'etcd.* --snapshot-count=5000'")
	s.healthy(s.Hosts()...)

	s.add("apiServer: {extraArgs: {disable-admission-plugins: no-such-plugin}}")
	s.says(s.pawl(3, "apply -y --timeout 20s"), `halted: continue-after-unhealthy`, `cp1: api-server`)
	s.spared(`^cp2`)
	s.edit("apiServer: {extraArgs: {disable-admission-plugins: no-such-plugin}}\n", "")
	s.pawl(0, "apply -y")
	s.spared(`cp2 configure`)
	s.healthy(s.Hosts()...)
	s.pawl(0, "plan --check")
}

func TestOnlyControlPlaneBrokenBySetting(t *testing.T) {
	const mistake = "apiServer: {extraArgs: {disable-admission-plugins: no-such-plugin}}\n"
	s := begin(t, lab.Options{Planes: 1})
	s.manifest("cp1")
	s.pawl(0, "apply -y")
	s.add(mistake)
	s.says(s.pawl(3, "apply -y --timeout 10s"), `the API endpoint will be down during configure on cp1`, `halted: continue-after-unhealthy`)

	s.sh("rm -r .pawl")
	s.edit(mistake, "")
	s.pawl(0, "apply -y")
	s.equal("steps", s.among(`roll|configure|store`), "cp1 roll-back, cp1 store-settings")
	s.healthy("cp1")
	s.equal("the stored flag", s.sh(kubectl+"get configmap kubeadm-config -n kube-system -o yaml | grep -c no-such-plugin; true"), "0")

	// This one keeps its port. After a reboot the kubelet cannot log in to it, and so will not stop it.
	const wrongCA = "apiServer: {extraArgs: {client-ca-file: /etc/kubernetes/pki/etcd/ca.crt}}\n"
	s.add(wrongCA)
	s.pawl(3, "apply -y --timeout 10s")
	s.must(s.Reboot(t.Context(), "cp1"))
	s.until("cp1", "ss -Hltn | grep :6443")
	s.edit(wrongCA, "")
	s.pawl(0, "apply -y")
	s.healthy("cp1")
}

// Nothing listens at the proxy, so whatever does not bypass it fails.
func TestProxy(t *testing.T) {
	const proxy = "proxy: {http: 'http://10.77.0.2:3128', https: 'http://10.77.0.2:3128', noProxy: [.corp.example]}"
	s := begin(t, lab.Options{Planes: 1, Workers: 1})
	s.manifest("cp1")
	s.add(proxy)
	s.pawl(0, "apply -y")

	s.manifest("cp1", "w1")
	s.add(proxy)
	s.edit(".corp.example", ".corp.example, .lab.example")
	s.pawl(0, "apply -y")
	s.healthy("cp1", "w1")
	const want = ".cluster.local,.corp.example,.lab.example,.svc,10.244.0.0/16,10.77.0.11,10.77.0.2,10.77.0.21,10.96.0.0/12,127.0.0.1,::1,localhost"
	for host, programs := range map[string][]string{
		"cp1": {"containerd", "kubelet", "kube-apiserver", "kube-controller", "kube-scheduler"},
		"w1":  {"containerd", "kubelet"},
	} {
		for _, program := range programs {
			s.equal(program+" on "+host, s.on(host, `tr '\0' '\n' </proc/$(pgrep -x %s)/environ | sed -n 's/^NO_PROXY=//p'`, program), want)
		}
	}
	s.equal("kube-proxy", s.sh(kubectl+`get daemonset kube-proxy -n kube-system -o 'jsonpath={..env[?(@.name=="NO_PROXY")].value}'`), want)
}
