package probe

import (
	"reflect"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/remote"
)

// The files are shaped as KubeOne leaves them.
func TestAPartIsInStepIfTheHostHasAllThatTheManifestSays(t *testing.T) {
	in := &inspection{values: map[string][]string{"pid.kubelet": {"7"}, "pid.containerd": {"8"}}}
	files := remote.Files{
		apiManifest: []byte(`spec:
  containers:
    - image: images.test/k8s/kube-apiserver:v1.34.3
      command: [kube-apiserver, --event-ttl=2h, "--enable-admission-plugins=A,B,C", "--feature-gates=A=true,B=false", --audit-policy-file=/audit/policy.yaml,
        --audit-log-path=/var/log/kubernetes/audit.log, --audit-log-maxage=30, --audit-log-maxbackup=3, --audit-log-maxsize=100]
      volumeMounts: [{name: audit, mountPath: /audit}]
  volumes: [{name: audit, hostPath: {path: /etc/kubernetes/audit}}]`),
		"/etc/kubernetes/audit/policy.yaml": []byte("apiVersion: audit.k8s.io/v1\nkind: Policy\nrules:\n- level: Metadata\n"),
		kube.KubeletConfig:                  []byte("maxPods: 50\nsyncFrequency: 2m0s\nfeatureGates: {A: true}"),
		"/proc/7/cmdline":                   []byte("kubelet\x00--max-pods=200\x00--image-gc-low-threshold=70\x00--eviction-hard=memory.available<1Gi\x00"),
		"/proc/8/environ":                   []byte("HTTPS_PROXY=http://proxy.test\x00NO_PROXY=.svc,.corp#kubeone\x00HTTP_PROXY=proxy.test:80#kubeone\x00"),
		runtimeConfig: []byte(`[plugins.'io.containerd.grpc.v1.cri'.registry.mirrors]
'docker.io'.endpoint = ['mirror.test/']
'plain.test'.endpoint = ['http://plain.test']`),
	}
	const policy = "audit: {policy: '{apiVersion: audit.k8s.io/v1, kind: Policy, rules: [{level: Metadata}]}'}"
	for _, tt := range []struct {
		part       events.Part
		has, lacks string
	}{
		{events.PartAPIServer, "apiServer: {extraArgs: {event-ttl: 2h}}", "apiServer: {extraArgs: {event-ttl: 3h}}"},
		{events.PartAPIServer, "featureGates: {B: false}", "featureGates: {C: false}"},
		{events.PartAPIServer, policy, strings.Replace(policy, "Metadata", "Request", 1)},
		{events.PartAPIServer, "kubeadm: {imageRepository: images.test/k8s}", "kubeadm: {imageRepository: images.test}"},
		{events.PartAPIServer, "", "encryption: {}"},
		{events.PartKubelet, "kubelet: {syncFrequency: 2m}", "kubelet: {syncFrequency: 1m}"},
		{events.PartKubelet, "kubelet: {maxPods: 200, evictionHard: {memory.available: 1Gi}}", "kubelet: {maxPods: 50}"},
		{events.PartAPIServer, "apiServer: {extraArgs: {enable-admission-plugins: 'C,A'}}", "apiServer: {extraArgs: {enable-admission-plugins: 'A,D'}}"},
		{events.PartKubelet, "kubelet: {imageGCLowThresholdPercent: 70}", "kubelet: {imageGCLowThresholdPercent: 60}"},
		{events.PartRuntime, "proxy: {http: 'http://proxy.test:80'}", "proxy: {http: 'https://proxy.test:80'}"},
		{
			events.PartRuntime,
			"containerd: {registries: [{host: plain.test, insecure: true, mirrors: [plain.test, 'http://plain.test']}]}",
			"containerd: {registries: [{host: docker.io, insecure: true}]}",
		},
		{events.PartKubelet, "featureGates: {A: true}", "featureGates: {A: false}"},
		{events.PartRuntime, "proxy: {https: 'http://proxy.test', noProxy: .corp}", "proxy: {https: 'http://proxy.test', noProxy: .lab}"},
		{
			events.PartRuntime,
			"containerd: {registries: [{host: docker.io, mirrors: [mirror.test]}]}",
			"containerd: {registries: [{host: docker.io, mirrors: [mirror.test], login: LOGIN}]}",
		},
	} {
		for sections, want := range map[string]bool{tt.has: true, tt.lacks: false} {
			m, err := desired.Parse([]byte("name: prod\nkubernetes: 1.34.3\ncontrolPlane: [{address: 203.0.113.11}]\n" + sections))
			if err != nil {
				t.Fatal(err)
			}
			if got := (liveSettings{in, liveSetup{}, m, files}).has(tt.part); got != want {
				t.Errorf("%s is in step: %v, for %s", tt.part, got, sections)
			}
		}
	}
}

func TestKubeOnesWorkersNeedNotHaveItsCAs(t *testing.T) {
	s := liveSettings{&inspection{}, liveSetup{}, &desired.Cluster{TrustedCAs: "some"}, remote.Files{}}
	if s.has(events.PartRuntime) {
		t.Error("a host without the CAs is in step")
	}
	if s.files[kubeOneFile] = nil; !s.has(events.PartRuntime) {
		t.Error("KubeOne's host is not in step")
	}
}

func TestDescribedHosts(t *testing.T) {
	node := func(name, label, internal, external string) (n corev1.Node) {
		n.Name, n.Labels = name, map[string]string{label: ""}
		n.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: internal}, {Type: corev1.NodeExternalIP, Address: external}}
		return n
	}
	var d description
	d.hosts([]corev1.Node{
		node("w1", "", "10.0.0.21", "203.0.113.21"),
		node("pool-1", machineOwner, "10.0.0.31", "203.0.113.31"),
		node("cp1", desired.ControlPlaneTaint().Key, "10.0.0.11", "203.0.113.11"),
	}, "cp1", desired.Host{Address: "first.example.com"})

	want := desired.Cluster{
		ControlPlane: []desired.Host{{Name: "cp1", Address: "first.example.com", PrivateAddress: "10.0.0.11", Taints: []desired.Taint{}}},
		Workers:      []desired.Host{{Name: "w1", Address: "203.0.113.21", PrivateAddress: "10.0.0.21"}},
	}
	if !reflect.DeepEqual(d.Manifest, want) || len(d.Notes) != 1 || !strings.HasSuffix(d.Notes[0], ": pool-1") {
		t.Errorf("got %+v and %+v, with the notes %q", d.Manifest.ControlPlane, d.Manifest.Workers, d.Notes)
	}
}
