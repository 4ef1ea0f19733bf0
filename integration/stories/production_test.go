//go:build lab

package stories

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/pawl/pawl/integration/internal/lab"
)

const (
	registryPassword = "correct-horse"
	// The CA goes in twice.
	productionSections = `trustedCAs: %[1]s
encryption: false
featureGates: {ImageVolume: true}
kubelet: {serverTLSBootstrap: true}
oidc: {issuerUrl: "https://10.77.0.2:5556", clientId: lab, requiredClaims: {team: ops}, ca: %[1]s}
audit: {policy: "{apiVersion: audit.k8s.io/v1, kind: Policy, rules: [{level: Metadata, resources: [{resources: [secrets]}]}]}"}
containerd: {registries: [{host: docker.io, mirrors: [mirror.example.com], login: registry_login}]}`

	// foreignRequest has w1 ask, as itself, for a certificate that names another host.
	foreignRequest = `set -e
request=$(openssl req -new -newkey ed25519 -nodes -keyout /dev/null -subj /O=system:nodes/CN=system:node:w1 -addext subjectAltName=DNS:w1,DNS:bank.example.com | base64 -w0)
/opt/lab/mirror/release/v` + lab.PreviousVersion + `/bin/linux/*/kubectl --kubeconfig /etc/kubernetes/kubelet.conf create --validate=false -f - <<END
apiVersion: certificates.k8s.io/v1
kind: CertificateSigningRequest
metadata: {name: foreign}
spec: {request: $request, signerName: kubernetes.io/kubelet-serving, usages: [digital signature, server auth]}
END`
	servingCertificate = "/var/lib/kubelet/pki/kubelet-server-current.pem"
)

func TestProduction(t *testing.T) {
	s := begin(t, lab.Options{Planes: 1, Workers: 1, Versions: []string{lab.PreviousVersion, lab.DefaultVersion}})
	ca := s.sh("openssl req -x509 -newkey ed25519 -nodes -keyout /dev/null -subj /CN=corp")
	quoted, err := json.Marshal(ca)
	s.must(err)
	s.put(lab.Operator, "registry_login", "ada:"+registryPassword)
	s.manifestAt(lab.PreviousVersion, "cp1")
	s.add(fmt.Sprintf(productionSections, quoted))
	s.pawl(0, "apply -y")

	// Only the operator can reach this mirror.
	s.sh("busybox httpd -p 127.0.0.1:8080 -h /opt/lab/mirror </dev/null &>/dev/null")
	s.edit(`"`+lab.Mirror+`"`, `"http://127.0.0.1:8080", push: true`)
	s.add("workers: [{address: " + s.Address("w1") + ", annotations: {example.com/rack: row 4}}]")
	login := s.sh("base64 registry_login && echo registry_login: $(cat registry_login) >credentials.yaml && rm registry_login")
	s.pawl(0, "apply -y -c credentials.yaml")
	s.healthy("cp1", "w1")
	s.sh(kubectl + "create secret generic old --from-literal=word=swordfish")

	// Each part goes on from the last one's cluster, whether or not that part passed.
	for _, part := range []struct {
		name string
		tell func(story)
	}{
		{"Settings", func(s story) { s.productionSettings(ca, login) }},
		{"ServingCertificates", story.servingCertificates},
		{"Encryption", func(s story) { s.encryptsLater(login) }},
		{"PlainUpgrade", story.plainUpgrade},
	} {
		t.Run(part.name, func(t *testing.T) { part.tell(story{t, s.Lab}) })
	}
}

func (s story) configured() {
	s.Helper()
	s.says(s.on("cp1", "pgrep -af ^kube-apiserver"), `--oidc-required-claim=team=ops`, `--feature-gates=ImageVolume=true`, `--audit-policy-file=`)
	s.says(s.on("cp1", `tr '\0' ' ' </proc/$(pgrep -x kube-scheduler)/environ`), `SSL_CERT_DIR=\S+/pawl/trust-`)
	s.says(s.on("cp1", "cat /var/lib/kubelet/config.yaml"), `ImageVolume: true`, `serverTLSBootstrap: true`)
}

func (s story) productionSettings(ca, login string) {
	s.configured()
	s.until("cp1", `grep '"name":"old"' /var/log/kubernetes/audit.log`)
	s.says(s.sh(kubectl+"get node w1 -o yaml"), `example.com/rack: row 4`)
	s.says(s.on("w1", "containerd config dump"), `configs.'mirror.example.com'.auth\][^\[]+auth = '`+login)
	s.on("w1", "grep mirror.example.com /etc/containerd/certs.d/docker.io/hosts.toml && grep -F %q /etc/ssl/certs/ca-certificates.crt", strings.Fields(ca)[2])
	s.equal("the images listed", s.listedImages("."), s.on("cp1", "ls /var/lib/containerd/images | sed s,%%2F,/,g | sort"))
}

func (s story) servingCertificates() {
	s.on("cp1", "openssl verify -CAfile /etc/kubernetes/pki/ca.crt "+servingCertificate)
	s.on("w1", "rm "+servingCertificate+" && systemctl restart kubelet")
	s.on("w1", "%s", foreignRequest)
	s.until(lab.Operator, "(($("+kubectl+"get csr | grep -c Pending) == 2))")
	s.says(s.pawl(0, "status"), `w1: a request for a serving certificate is pending, which apply approves`)
	s.pawl(0, "apply -y")
	s.ran("w1 approve-certificate")
	s.on("w1", "openssl verify -CAfile /etc/kubernetes/pki/ca.crt "+servingCertificate)
	s.says(s.sh(kubectl+"get csr foreign"), `Pending`)
	s.says(s.sh("pawl status 2>&1"), `w1 \(foreign names "bank.example.com"`)
}

func (s story) encryptsLater(login string) {
	stored := func() string { return s.on("cp1", etcdctl+"get /registry/secrets/default/old | tr -cd '[:print:]'") }
	s.says(stored(), `swordfish`)
	s.edit("encryption: false", "encryption: true")
	s.pawl(0, "apply -y")
	s.equal("steps", s.among(`configure|rewrite`), "cp1 configure, cp1 configure, rewrite-secrets")
	s.says(stored(), `k8s:enc:secretbox:v1:pawl`)
	s.pawl(0, "plan --check")

	key := s.on("cp1", "sed -n 's/.*secret: //p' /etc/kubernetes/pawl/encryption/encrypting.yaml")
	secrets := fmt.Sprintf("-e %q -e %q -e %q", registryPassword, login, key)
	s.sh("! { pawl audit -o json; cat *.log; } | grep -F %s", secrets)
	for _, host := range s.Hosts() {
		s.on(host, "! grep -rF %s /var/lib/pawl/jobs /var/log/lab", secrets)
	}
}

func (s story) plainUpgrade() {
	const kubeadm = "/opt/lab/mirror/release/v" + lab.DefaultVersion + "/bin/linux/*/kubeadm "
	// The API server has just restarted twice. kubeadm gives a Job 15 seconds, and the controllers' watches may back off for longer.
	s.sh(kubectl + "create job trial --image pause && " + kubectl + "wait --for=condition=Complete job/trial --timeout=5m")
	s.on("cp1", kubeadm+"upgrade apply -y v"+lab.DefaultVersion+" --ignore-preflight-errors="+lab.IgnoredPreflightErrors)
	s.until(lab.Operator, kubectl+"version | grep 'Server Version: v"+lab.DefaultVersion+"'")
	s.configured()
	s.equal("the Secret", s.sh(kubectl+"get secret old -o 'jsonpath={.data.word}' | base64 -d"), "swordfish")
	s.askForUpgrade()
	const kubeadmImages = `^registry.k8s.io/(coredns/)?[^/]+$`
	s.equal("the images listed", s.listedImages(kubeadmImages), s.on("cp1", kubeadm+"config images list --kubernetes-version v"+lab.DefaultVersion+" | sort"))
}

// listedImages returns those that pawl artifacts prints and that match, in order.
func (s story) listedImages(pattern string) string {
	s.Helper()
	return s.sh(`pawl artifacts | grep -oE '[a-z.0-9]+\.io/\S+:\S+' | grep -E %q | sort`, pattern)
}

// A cluster as Cilium would have it: dual stack, no kube-proxy, and the network as an add-on.
func TestDualStackWithoutKubeProxy(t *testing.T) {
	s := begin(t, lab.Options{Planes: 1, Workers: 1, Versions: []string{lab.PreviousVersion, lab.DefaultVersion}})
	s.manifestAt(lab.PreviousVersion, "cp1", "w1")
	s.edit("name: cp1", `name: cp1, secondAddress: "fd77::11"`)
	s.edit("ignorePreflightErrors: [", "ignorePreflightErrors: [FileContent--proc-sys-net-ipv6-conf-default-forwarding, ")
	s.put(lab.Operator, "network.yaml", kubeOneNetwork)
	s.add(`network: {pods: "10.244.0.0/16,fd01::/48", services: "10.96.0.0/12,fd02::/120", cni: external}
kubeProxy: {mode: none}
addons: [{name: network, path: network.yaml, params: {plugin: cilium}}]`)
	s.says(s.pawl(1, "apply -y"), `w1: Address: the cluster is dual stack, and the host has addresses of one family only`)
	s.on("w1", "test ! -e /var/lib/pawl")
	s.edit("name: w1", `name: w1, secondAddress: "fd77::21"`)
	s.pawl(0, "apply -y")
	s.askForUpgrade()
	s.pawl(0, "apply -y")

	s.healthy("cp1", "w1")
	s.equal("DaemonSets", s.sh(kubectl+"get daemonsets -A -o name"), "daemonset.apps/cilium")
	s.says(s.sh(kubectl+"get node w1 -o 'jsonpath={.status.addresses[*].address} {.spec.podCIDRs[*]}'"), `^10.77.0.21 fd77::21 w1 10.244.\d+.0/24 fd01:\S+/64$`)
	s.says(s.sh(kubectl+"create service clusterip six --tcp=80 --clusterip=fd02::80"), `created`)
	s.says(s.pawl(0, "status"), `Add-ons: network`)
	s.pawl(0, "plan --check")
}
