package kubeadm

import (
	"slices"
	"testing"

	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/internal/kube"
)

func etcdWith(flags string) string { return "etcd: {local: {extraArgs: [" + flags + "]}}" }

func TestRetire(t *testing.T) {
	const (
		hashCheck    = `{name: experimental-compact-hash-check-enabled, value: "true"}`
		checkTime    = `{name: experimental-corrupt-check-time, value: 240m}`
		initialCheck = `{name: experimental-initial-corrupt-check, value: "true"}`
		kubeOnes     = hashCheck + "," + checkTime + "," + initialCheck
	)
	for name, tt := range map[string]struct {
		minor        int
		stored, want string
	}{
		"etcd 3.6 refuses only the flag that kubeadm has a gate for": {36, etcdWith(kubeOnes), etcdWith(hashCheck + "," + checkTime)},
		"etcd 3.7 refuses them all": {37, etcdWith(kubeOnes),
			etcdWith(`{name: corrupt-check-time, value: 240m}, {name: feature-gates, value: "CompactHashCheck=true,InitialCorruptCheck=true"}`)},
		"kubeadm's own gate is not lost to a new list": {37, etcdWith(hashCheck),
			etcdWith(`{name: feature-gates, value: "CompactHashCheck=true,InitialCorruptCheck=true"}`)},
		"a check that was off stays off": {37, etcdWith(`{name: experimental-initial-corrupt-check, value: "false"}`),
			etcdWith(`{name: feature-gates, value: InitialCorruptCheck=false}`)},
		"a successor that is set wins": {37, etcdWith(checkTime + `, {name: corrupt-check-time, value: 1h},` + hashCheck + `, {name: feature-gates, value: CompactHashCheck=false}`),
			etcdWith(`{name: corrupt-check-time, value: 1h}, {name: feature-gates, value: CompactHashCheck=false}`)},
		"a gate goes with the release that removes it": {36, `featureGates: {ControlPlaneKubeletLocalMode: true, PublicKeysECDSA: true}`, `featureGates: {PublicKeysECDSA: true}`},
		"keys keep their kind":                         {37, `featureGates: {PublicKeysECDSA: true}`, `encryptionAlgorithm: ECDSA-P256`},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := document(t, tt.stored)
			for range 2 { // each control plane does it
				check(t, retire(cluster, desired.Version{Major: 1, Minor: tt.minor}))
				wantDocument(t, cluster, tt.want)
			}
		})
	}
}

func TestAManifestTakesBackAFlagThatWasRetired(t *testing.T) {
	first := manifest(t, `etcd: {extraArgs: {experimental-compact-hash-check-enabled: "true", experimental-corrupt-check-time: 4h}}`)
	c := configuration{cluster: document(t, `kubernetesVersion: v1.37.2`)}
	check(t, c.overlay(first, nil))
	wantDocument(t, c.cluster, "kubernetesVersion: v1.37.2\n"+
		etcdWith(`{name: corrupt-check-time, value: 4h}, {name: feature-gates, value: "CompactHashCheck=true,InitialCorruptCheck=true"}`))
	check(t, c.overlay(manifest(t, ""), keysOf(first)))
	wantDocument(t, c.cluster, "kubernetesVersion: v1.37.2\n"+etcdWith(`{name: feature-gates, value: InitialCorruptCheck=true}`))
}

func TestRetireInPod(t *testing.T) {
	pod := `{spec: {containers: [{image: etcd, command: [etcd, --experimental-memory-mlock, --name, a, --experimental-enable-lease-checkpoint=true]}]}}`
	got := kube.ReadPod(retireInPod([]byte(pod)))
	want := kube.ParseArgs([]string{"--memory-mlock=true", "--name=a", "--feature-gates=LeaseCheckpoint=true"})
	if got.Image != "etcd" || !slices.Equal(got.Args, want) {
		t.Errorf("got %+v, want the flags %v", got, want)
	}
}
