//go:build lab

package stories

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/integration/internal/lab"
)

const (
	// A cluster that someone wants adopted is seldom new. This one also takes etcd from 3.5 to 3.6.
	handMadeVersion, adoptedVersion = "1.33.4", "1.34.3"

	handMadeConfig = `apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
bootstrapTokens: [{token: abcdef.0123456789abcdef}]
localAPIEndpoint: {advertiseAddress: 10.77.0.11}
nodeRegistration: {kubeletExtraArgs: [{name: max-pods, value: "90"}]}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
clusterName: lab
kubernetesVersion: v` + handMadeVersion + `
controlPlaneEndpoint: ` + lab.Endpoint + `
imageRepository: images.example.com/k8s
networking: {podSubnet: 10.200.0.0/16, dnsDomain: lab.internal}
etcd: {local: {extraArgs: [{name: experimental-initial-corrupt-check, value: "true"}]}}
scheduler: {extraArgs: [{name: v, value: "1"}]}
apiServer:
  extraArgs:
    - {name: profiling, value: "false"}
    - {name: event-ttl, value: 7h}
    - {name: encryption-provider-config, value: /etc/kubernetes/keys/config.yaml}
  extraVolumes:
    - {name: keys, hostPath: /etc/kubernetes/keys, mountPath: /etc/kubernetes/keys, readOnly: true}
`
	handMadeKey  = "dGhlaXIga2V5IG9mIHRoaXJ0eS10d28gYnl0ZXMgISE="
	handMadeKeys = `apiVersion: apiserver.config.k8s.io/v1
kind: EncryptionConfiguration
resources:
  - resources: [secrets]
    providers: [{aescbc: {keys: [{name: theirs, secret: ` + handMadeKey + `}]}}]
`
	handMadeNetwork = `apiVersion: apps/v1
kind: DaemonSet
metadata: {name: canal, namespace: kube-system, labels: {kubeone.io/addon: cni-canal}}
spec:
  selector: {matchLabels: {app: canal}}
  template:
    metadata: {labels: {app: canal}}
    spec:
      hostNetwork: true
      tolerations: [{operator: Exists}]
      containers: [{name: canal, image: canal, env: [{name: STALE}]}]
      volumes: [{name: cni, hostPath: {path: /etc/cni/net.d}}]
`
	admin = "kubectl --kubeconfig /etc/kubernetes/admin.conf "
)

// buildByHand makes a cluster of cp1, from binaries, and w1, from packages that are held.
func (s story) buildByHand(name string) {
	s.Helper()
	const ignore = " --ignore-preflight-errors=" + lab.IgnoredPreflightErrors
	for _, host := range []string{"cp1", "w1"} {
		s.must(s.CopyIn(s.Context(), host, "testdata/kubeadm-host.sh", "."))
		s.on(host, "bash kubeadm-host.sh %s/release/v%s", lab.Mirror, handMadeVersion)
	}
	s.must(s.CopyIn(s.Context(), lab.LB, "testdata/packages.sh", "."))
	s.on(lab.LB, "bash packages.sh %s %s", handMadeVersion, adoptedVersion)
	s.on("w1", `set -e; rm /usr/local/bin/kube*; sed -i s,/usr/local/bin,/usr/bin, /etc/systemd/system/kubelet.service{,.d/*}
		echo 'deb [trusted=yes] %s/core:/stable:/v1.33/deb/ /' >/etc/apt/sources.list.d/kubernetes.list
		apt-get update; apt-get install -y kubeadm kubelet; apt-mark hold kubeadm kubelet`, lab.Mirror)

	s.put("cp1", "kubeadm.yaml", strings.Replace(handMadeConfig, "clusterName: lab", "clusterName: "+name, 1))
	s.put("cp1", "/etc/kubernetes/keys/config.yaml", handMadeKeys)
	s.put("cp1", "network.yaml", handMadeNetwork)
	s.on("cp1", "kubeadm init --config kubeadm.yaml"+ignore+" && "+admin+"apply -f network.yaml")
	s.on("w1", "kubeadm join "+lab.Endpoint+" --token abcdef.0123456789abcdef --discovery-token-unsafe-skip-ca-verification"+ignore)
	s.on("cp1", "kubeadm token delete abcdef && "+admin+"create secret generic old --from-literal=word=swordfish")
	// kubeadm knows nothing of this one.
	s.on("cp1", "sed -i s/--v=1/--v=2/ /etc/kubernetes/manifests/kube-scheduler.yaml")
	s.until("cp1", "pgrep -f '^kube-scheduler.* --v=2' && "+admin+"wait --for=condition=Ready nodes --all --timeout=1s")
}

// revise changes pawl.yaml as a value.
func (s story) revise(change func(*desired.Cluster)) {
	s.Helper()
	m, err := desired.Parse([]byte(s.sh("cat pawl.yaml")))
	s.must(err)
	change(m)
	text, err := json.Marshal(m)
	s.must(err)
	s.put(lab.Operator, "pawl.yaml", string(text))
}

func TestAdopt(t *testing.T) {
	s := begin(t, lab.Options{Planes: 2, Workers: 1, Versions: []string{handMadeVersion, adoptedVersion}})
	s.buildByHand(lab.ClusterName)
	running := func() string { return s.on("cp1", processes) + s.on("w1", processes) }
	before := running()

	s.sh("pawl import ops@%s >pawl.yaml", s.Address("cp1"))
	s.says(s.pawl(0, "apply -y"), `cni-canal`)
	s.ran()

	// What the cluster already has may be written down, too.
	s.revise(func(m *desired.Cluster) {
		m.APIServer.ExtraArgs = map[string]string{"profiling": "false"}
		m.Kubelet = desired.Fields{"rotateCertificates": json.RawMessage("true")}
		m.Network.CNI, m.Encryption = desired.Auto, &desired.Encryption{}
	})
	s.pawl(0, "apply -y")
	s.says(join(s.steps()), `^cp1 store-settings, (\w+ note-settings, ){2}rewrite-secrets$`)
	s.pawl(0, "plan --check")
	s.equal("the programs", running(), before)

	s.revise(func(m *desired.Cluster) {
		m.ControlPlane = append(m.ControlPlane, desired.Host{Name: "cp2", Address: s.Address("cp2")})
		m.Addons = []desired.Addon{{Name: "cni-canal", Objects: desired.Text(strings.Replace(handMadeNetwork, ", env: [{name: STALE}]", "", 1))}}
		m.Mirrors.Binaries = lab.Mirror
		m.Kubeadm.IgnorePreflightErrors = strings.Split(lab.IgnoredPreflightErrors, ",")
	})
	s.pawl(0, "apply -y")
	s.equal("the first hosts' programs", running(), before)
	s.equal("what the add-on no longer has", s.sh(kubectl+"-n kube-system get daemonset canal -o jsonpath={.spec..env}"), "")

	// A flag that was adopted can be taken back, and one of the kubelet's gives way.
	s.revise(func(m *desired.Cluster) {
		m.APIServer.ExtraArgs, m.Kubelet["maxPods"] = nil, json.RawMessage("80")
	})
	s.edit(handMadeVersion, adoptedVersion)
	s.says(s.pawl(1, "apply -y"), `cp1: ContainerRuntimeVersion: .*\n.*containerd.upgrade`, `w1: ContainerRuntimeVersion`)
	s.revise(func(m *desired.Cluster) { m.Containerd.Upgrade = true })
	s.pawl(0, "apply -y")
	s.runsPawlsRuntime(s.Hosts()...)

	s.healthy("cp1", "cp2", "w1")
	s.equal("kubelets", s.kubelets(), "v1.34.3 v1.34.3 v1.34.3")
	for _, host := range []string{"cp1", "cp2"} {
		s.equal("the Secret on "+host, s.on(host, admin+"--server https://%s:6443 get secret old -o 'jsonpath={.data.word}' | base64 -d", s.Address(host)), "swordfish")
		s.on(host, "pgrep -f '^kube-apiserver.* --event-ttl=7h' && pgrep -f '^kube-scheduler.* --v=2'")
		s.on(host, "! pgrep -af '^kube-apiserver.* --profiling|^\\S+/kubelet .*--max-pods'")
		s.on(host, "grep 'image: images.example.com/k8s/kube-apiserver:v1.34.3' /etc/kubernetes/manifests/kube-apiserver.yaml")
	}
	for _, host := range s.Hosts() {
		s.on(host, "! ls /var/lib/containerd/images | grep -v pause | grep -E 'registry.k8s.io|flannel'")
	}
	// Its configuration names no pause image, so the new containerd's own was pulled ahead.
	s.on("w1", "ls /var/lib/containerd/images/registry.k8s.io*pause*")
	s.says(s.on("cp2", etcdctl+"get /registry/secrets/default/old | tr -cd '[:print:]'"), `k8s:enc:aescbc:v1:theirs`)
	s.equal("w1's packages", s.on("w1", `dpkg-query -W -f '${db:Status-Want} ${Version}\n' kubeadm kubelet | xargs; ls /usr/local/bin | grep kube; true`), "hold 1.34.3-1.1 hold 1.34.3-1.1")
	s.pawl(0, "plan --check")
}
