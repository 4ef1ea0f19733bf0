package kubeadm

import (
	"slices"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/kube"
)

// editedPod has encryption switched on as Kubernetes' manual has it: by hand.
const editedPod = `spec:
  containers:
    - command:
        - kube-apiserver
        - --advertise-address=10.0.0.1
        - --authorization-mode=Node,RBAC
        - --bind-address=10.0.0.1
        - --enable-admission-plugins=NodeRestriction,AlwaysPullImages
        - --encryption-provider-config=/enc/keys.yaml
        - --event-ttl=2h
        - --audit-policy-file=/etc/kubernetes/pawl/audit-0a/policy.yaml
      volumeMounts: [{name: enc, mountPath: /enc, readOnly: true}, {name: k8s-certs, mountPath: /etc/kubernetes/pki}]
  volumes: [{name: enc, hostPath: {path: /srv/enc}}, {name: k8s-certs, hostPath: {path: /etc/kubernetes/pki}}]`

func TestEditsAreWhatKubeadmWouldDrop(t *testing.T) {
	stored := kube.Program{Args: kube.Args{{Name: "event-ttl", Value: "2h"}, {Name: kube.EncryptionFlag, Value: "/enc/older.yaml"}}}
	added := sharedEdits(kube.ReadPod([]byte(editedPod)), stored, "10.0.0.1")
	want := kube.Args{{Name: "enable-admission-plugins", Value: "NodeRestriction,AlwaysPullImages"}, {Name: kube.EncryptionFlag, Value: "/enc/keys.yaml"}}
	volumes := []kube.Volume{{Name: "enc", HostPath: "/srv/enc", MountPath: "/enc", ReadOnly: true}}
	if !slices.Equal(added.Args, want) || !slices.Equal(added.Volumes, volumes) {
		t.Errorf("the edits are %+v", added)
	}
	if kept := onlyEncryption(added); !slices.Equal(kept.Args, want[1:]) || !slices.Equal(kept.Volumes, volumes) {
		t.Errorf("of them, encryption is %+v", kept)
	}
}

// The flags are in the form of v1beta3, which can be read.
func TestNeededPaths(t *testing.T) {
	var stored kube.Configuration
	check(t, yaml.Unmarshal([]byte(`
apiServer:
  extraArgs: {audit-log-path: /srv/audit/api.log, encryption-provider-config: /enc/keys.yaml, oidc-ca-file: /etc/ssl/certs/oidc.crt, v: "2"}
  extraVolumes:
    - {name: enc, hostPath: /srv/enc, mountPath: /enc}
    - {name: log, hostPath: /srv/audit, mountPath: /srv/audit}
    - {name: time, hostPath: /etc/localtime, mountPath: /etc/localtime}
    - {name: trust, hostPath: /etc/ssl/certs, mountPath: /etc/ssl/certs}
controllerManager:
  extraArgs: {root-ca-file: /etc/ssl/certs/ca-certificates.crt}
scheduler:
  extraVolumes: [{name: config, hostPath: /etc/scheduler/, mountPath: /etc/scheduler}]
etcd:
  local: {extraArgs: {client-crl-file: /srv/revoked.crl, wal-dir: /srv/wal}}`), &stored))
	want := []string{"/srv/enc/keys.yaml", "/etc/ssl/certs/oidc.crt", "/srv/enc", "/etc/scheduler", "/srv/revoked.crl"}
	if got := neededPaths(&stored); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOverridingFlags(t *testing.T) {
	m := &desired.Cluster{Kubelet: desired.Fields{"maxPods": nil, "imageGCLowThresholdPercent": nil, "providerID": nil, "a/b": nil}}
	if got, want := overridingFlags(&step.Work{Manifest: m, StepRequested: events.StepRequested{Target: &events.Target{}}}), "image-gc-low-threshold max-pods"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSecondAddress(t *testing.T) {
	all := parseAddresses(`2: eth0    inet6 2001:db8::11/64 scope global
3: eth1    inet 10.0.0.11/24 brd 10.0.0.255 scope global eth1
3: eth1    inet6 fd00::9f/64 scope global temporary dynamic
3: eth1    inet6 fd00::11/64 scope global
4: eth2    inet 10.1.0.11/24 scope global eth2`)
	for first, want := range map[string]string{"10.0.0.11": "fd00::11", "fd00::11": "10.0.0.11", "10.1.0.11": ""} {
		if got := secondAddress(all, first); got != want {
			t.Errorf("beside %s it is %q, want %q", first, got, want)
		}
	}
}
