//go:build lab

package stories

import (
	"testing"

	"github.com/pawl/pawl/integration/internal/lab"
)

// hostProxy gives hosts a proxy that sudo passes on. Nothing listens there, so whatever uses it fails.
func (s story) hostProxy(variables string, hosts ...string) {
	s.Helper()
	for _, host := range hosts {
		s.put(host, "/etc/environment", variables)
		s.on(host, "echo 'Defaults env_file=/etc/environment' >/etc/sudoers.d/environment; su ops -c 'sudo -n env' | grep -i _proxy")
	}
}

// Hosts that were used before are refused for what would break, and for nothing else.
// Their proxy serves downloads, and catches nothing of the cluster's at init, join, settings or upgrade.
func TestReusedHosts(t *testing.T) {
	s := begin(t, lab.Options{Planes: 1, Workers: 1, Versions: []string{lab.PreviousVersion, lab.DefaultVersion}})
	s.manifestAt(lab.PreviousVersion, s.Hosts()...)
	const plant = "for file in %s; do install -D /dev/null $file; done"
	harmful := map[string]string{
		"cp1": "/etc/cni/net.d/10-calico.conflist /var/lib/etcd/old.db /etc/kubernetes/manifests/kube-scheduler.yaml /etc/kubernetes/pki/apiserver.crt",
		"w1":  "/etc/cni/net.d/05-old.json /var/lib/kubelet/pki/kubelet-client-current.pem /etc/systemd/system/kubelet.service.d/20-old.conf",
	}
	for host, files := range harmful {
		s.on(host, plant, files+" /etc/cni/net.d/{87-podman.conflist,99-loopback.conf,00-old.conflist.bak}")
	}
	s.on("w1", "printf '[Service]\nExecStart=/bin/false\n' >/etc/systemd/system/kubelet.service.d/20-old.conf")
	s.on("cp1", "mkdir /var/lib/etcd/lost+found; busybox httpd -p 2381")
	s.says(s.pawl(1, "apply -y"), `preflight-failed`,
		`cp1: CNI: .* by /etc/cni/net.d/10-calico.conflist, and not .*\n.*remove /etc/cni/net.d/10-calico.conflist from`,
		`cp1: DirAvailable--var-lib-etcd: etcd's folder holds /var/lib/etcd/old.db\n`,
		`cp1: FileAvailable--etc-kubernetes-manifests-kube-scheduler.yaml`, `cp1: Credentials: .*pki/apiserver.crt`, `cp1: Port-2381`,
		`w1: CNI: .* by /etc/cni/net.d/05-old.json, and not`, `w1: Credentials: .*kubelet-client-current.pem`, `w1: Service-Kubelet: .*20-old.conf`)
	for host, files := range harmful {
		s.on(host, "test ! -e /var/lib/pawl && rm %s", files)
	}
	s.on("cp1", "kill $(pgrep -x busybox)")

	const closed = "=http://10.77.0.3:3128\n"
	s.hostProxy("https_proxy"+closed+"http_proxy"+closed+"HTTPS_PROXY"+closed+"All_Proxy"+closed+"no_proxy=localhost\n", s.Hosts()...)
	s.says(s.pawl(1, "apply -y --mirror-binaries http://10.77.0.21"), `could not download http://10.77.0.21/.* 10.77.0.3 port 3128`, `proxy in the host's own environment`)
	s.pawl(0, "apply -y")
	s.healthy(s.Hosts()...)
	s.on("w1", "test -s /etc/cni/net.d/10-pawl-flannel.conflist")

	s.add("scheduler: {extraArgs: {v: '3'}}")
	s.pawl(0, "apply -y")

	// kubeadm cannot migrate a CoreDNS that it does not know, and says so before any node is changed.
	s.sh(kubectl + "-n kube-system set image deployment/coredns coredns=registry.k8s.io/coredns/coredns:v0.0.1")
	s.askForUpgrade()
	s.says(s.pawl(1, "apply -y"), `cp1: step fetch: kubeadm would refuse the upgrade: \[ERROR CoreDNS`, `add CoreDNSUnsupportedPlugins and CoreDNSMigration to`)
	s.spared(`snapshot|drain|upgrade`)
	s.edit("ignorePreflightErrors: [", "ignorePreflightErrors: [CoreDNSUnsupportedPlugins, CoreDNSMigration, ")
	s.says(s.pawl(0, "apply -y"), `leaving CoreDNS as it is`)
	s.says(s.sh(kubectl+"get deployment/coredns daemonset/kube-proxy -n kube-system -o wide"), `coredns:v0.0.1`, `kube-proxy:v`+lab.DefaultVersion)
	s.healthy(s.Hosts()...)
	s.equal("proxies in static pods", s.on("cp1", "grep -i _proxy /etc/kubernetes/manifests/*; true"), "")
	s.equal("proxies in kube-proxy", s.sh(kubectl+"get daemonset kube-proxy -n kube-system -o yaml | grep 3128; true"), "")
}

// A program that refuses its settings is quoted, and the cure that is given works.
func TestProgramsThatDoNotStart(t *testing.T) {
	s := begin(t, lab.Options{Planes: 1})
	manifest := func(flags, sections string) {
		t.Helper()
		s.manifest("cp1")
		s.add("apiServer: {extraArgs: {authentication-config: /etc/kubernetes/pki/authentication.yaml" + flags + "}}\n" + sections)
	}
	manifest(", anonymous-auth: 'false'", "")
	s.says(s.pawl(2, "apply -y"), `anonymous-auth: .*authentication-config`)

	s.manifest("cp1")
	s.add("etcd: {extraArgs: {no-such-flag: 'true'}}")
	s.says(s.pawl(1, "apply -y"), `cp1: step init: etcd does not start: flag provided but not defined: -no-such-flag`, `revert .*\(see etcd\)`)
	s.manifest("cp1")
	s.pawl(0, "apply -y")

	// The way to shut anonymous requests out of all but health.
	s.put("cp1", "/etc/kubernetes/pki/authentication.yaml", `apiVersion: apiserver.config.k8s.io/v1beta1
kind: AuthenticationConfiguration
anonymous:
  enabled: true
  conditions: [{path: /livez}, {path: /readyz}, {path: /healthz}]
`)
	manifest("", "kubelet: {protectKernelDefaults: true}")
	s.pawl(0, "apply -y")
	s.equal("kernel.panic", s.on("cp1", "sysctl -n kernel.panic"), "10")
	s.equal("an anonymous request", s.on("cp1", "curl -sk -o /dev/null -w '%%{http_code}' https://127.0.0.1:6443/version"), "401")

	manifest(", disable-admission-plugins: no-such-plugin", "kubelet: {protectKernelDefaults: true}")
	s.says(s.pawl(3, "apply -y --timeout 15s"), `cp1: api-server: the log says: .*no-such-plugin.* is unknown.*\n.*revert .*\(see apiServer\)`)
	manifest("", "kubelet: {protectKernelDefaults: true}")
	s.pawl(0, "apply -y")
	s.healthy("cp1")

	s.on("cp1", "echo KUBELET_EXTRA_ARGS=--no-such-flag >/etc/default/kubelet; systemctl restart kubelet")
	s.says(s.sh("pawl status 2>&1; true"), `kubelet: the log says: .*unknown flag: --no-such-flag.*\n.*/etc/default/kubelet`)
}
