//go:build lab

package stories

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pawl/pawl/integration/internal/lab"
)

const (
	dottedName = "lab.example.com"

	leftBehindManifest = `apiVersion: kubeone.k8c.io/v1beta2
kind: KubeOneCluster
name: ` + dottedName + `
versions: {kubernetes: %s}
cloudProvider: {none: {}}
apiEndpoint: {host: %s}
clusterNetwork: {podSubnet: 10.200.0.0/16, serviceDomainName: lab.internal}
controlPlane: {hosts: [%s]}
staticWorkers: {hosts: [%s]}
%s
`
	closedFiles = "/etc/kubernetes/pki/{,etcd/}*.crt /var/lib/kubelet/config.yaml /{etc,usr/lib}/systemd/system/kubelet.service{,.d,.d/10-kubeadm.conf}"
)

// leaveAsKubeOne gives a cluster that was built by hand KubeOne's mark, file modes and held packages.
func (s story) leaveAsKubeOne() {
	s.Helper()
	s.on("w1", "apt-get install -y cri-tools kubernetes-cni && apt-mark hold cri-tools kubernetes-cni")
	for _, host := range []string{"cp1", "w1"} {
		s.put(host, "/etc/kubeone/proxy-env", "\n")
		s.on(host, `for file in %s; do [[ ! -e $file ]] || chmod go= $file; done`, closedFiles)
	}
}

func (s story) keepsFilesClosed(hosts ...string) {
	s.Helper()
	for _, host := range hosts {
		s.equal("what others can read on "+host, s.on(host, "find %s -maxdepth 0 -perm /go=r 2>/dev/null; ls /var/lib/pawl/modes 2>/dev/null; true", closedFiles), "")
	}
}

func TestKubeOneTakeover(t *testing.T) {
	s := begin(t, lab.Options{Planes: 2, Workers: 2, Versions: []string{handMadeVersion, adoptedVersion}})
	s.buildByHand(dottedName)
	s.leaveAsKubeOne()
	entries := func(hosts string) string {
		var list []string
		for host := range strings.FieldsSeq(hosts) {
			list = append(list, fmt.Sprintf("{publicAddress: %s, hostname: %s, sshUsername: ops, sshPrivateKeyFile: ~/.ssh/id_ed25519}", s.Address(host), host))
		}
		return strings.Join(list, ", ")
	}
	write := func(version, planes, workers, more string) {
		s.put(lab.Operator, "kubeone.yaml", fmt.Sprintf(leftBehindManifest, version, s.Address(lab.LB), entries(planes), entries(workers), more))
	}
	const flags = " -m kubeone.yaml --mirror-binaries " + lab.Mirror + " --ignore-preflight-errors " + lab.IgnoredPreflightErrors

	write(handMadeVersion, "cp1", "w1", "")
	s.pawl(0, "apply -y"+flags)
	s.sh("! grep 'rejected: gate-shut' pawl.log")
	s.sh("test -f %[1]s-kubeconfig && ln -s %[1]s-kubeconfig lab-kubeconfig", dottedName)

	write(handMadeVersion, "cp1 cp2", "w1 w2", "")
	s.pawl(0, "apply -y"+flags)
	s.keepsFilesClosed("cp2", "w2")

	write(adoptedVersion, "cp1 cp2", "w1 w2", "")
	s.says(s.pawl(0, "apply -y"+flags), `KubeOne installed cni-canal \(canal\): it runs on`)
	s.healthy("cp1", "cp2", "w1", "w2")
	s.keepsFilesClosed("cp1", "cp2", "w1", "w2")
	s.equal("w1's packages", s.on("w1", `dpkg-query -W -f '${db:Status-Want} ${Version}\n' cri-tools kubernetes-cni | xargs`), "hold 1.34.0-1.1 hold 1.34.0-1.1")
	s.says(s.sh(kubectl+"-n kube-system get configmap kubeadm-config -o yaml"), `clusterName: lab\.example\.com`)

	s.sh("mkdir -p addons/cni-canal")
	s.put(lab.Operator, "addons/cni-canal/canal.yaml", strings.NewReplacer(
		", labels: {kubeone.io/addon: cni-canal}", "",
		"image: canal, env: [{name: STALE}]", `image: '{{ .InternalImages.Get "Canal" }}', env: [{name: MTU, value: '{{ .Config.ClusterNetwork.CNI.Canal.MTU }}'}]`,
	).Replace(handMadeNetwork))
	write(adoptedVersion, "cp1 cp2", "w1 w2", "addons: {path: addons, addons: [{name: cni-canal, params: {image.Canal: 'canal:v2'}}]}")
	s.says(s.pawl(0, "apply -y"+flags), `pawl upgrades it from now on`)
	s.equal("Canal", s.sh(kubectl+"-n kube-system get daemonset canal -o 'jsonpath={.spec..image} {.spec..env[*].name} {.spec..env[*].value}'"), "canal:v2 MTU 1450")
	s.pawl(0, "plan --check"+flags)
	s.sh("! grep 'KubeOne installed cni-canal' pawl.log")
}
