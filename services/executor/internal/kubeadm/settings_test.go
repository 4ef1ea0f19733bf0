package kubeadm

import (
	"errors"
	"reflect"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/internal/kube"
)

func document(t *testing.T, text string) (doc desired.Fields) {
	t.Helper()
	check(t, yaml.Unmarshal([]byte(text), &doc))
	return doc
}

func wantDocument(t *testing.T, doc desired.Fields, text string) {
	t.Helper()
	got, err := yaml.Marshal(doc)
	check(t, err)
	want, err := yaml.Marshal(document(t, text))
	check(t, err)
	if string(got) != string(want) {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
}

func TestOverlayOfTheClusterConfiguration(t *testing.T) {
	// earlier and now are sections of manifests; stored and want are kubeadm's.
	for name, tt := range map[string]struct{ stored, earlier, now, want string }{
		"foreign flags are kept, repeats and all": {
			stored: `apiServer: {extraArgs: [{name: issuer, value: b}, {name: issuer, value: a}], extraVolumes: [{name: audit}]}`,
			now:    `apiServer: {extraArgs: {v: "2"}}`,
			want:   `apiServer: {extraArgs: [{name: issuer, value: b}, {name: issuer, value: a}, {name: v, value: "2"}], extraVolumes: [{name: audit}]}`,
		},
		"a foreign flag gives way to the manifest's": {
			stored: `scheduler: {extraArgs: [{name: v, value: "9"}]}`,
			now:    `scheduler: {extraArgs: {v: "2"}}`,
			want:   `scheduler: {extraArgs: [{name: v, value: "2"}]}`,
		},
		"an earlier flag is taken back from its own component": {
			stored:  `{scheduler: {extraArgs: [{name: v, value: "9"}]}, controllerManager: {extraArgs: [{name: v, value: "2"}]}}`,
			earlier: `controllerManager: {extraArgs: {v: "2"}}`,
			want:    `scheduler: {extraArgs: [{name: v, value: "9"}]}`,
		},
		"names": {
			stored:  `apiServer: {certSANs: [old.test, kept.test, foreign.test]}`,
			earlier: `endpoint: {host: api.test, alternativeNames: [old.test, kept.test]}`,
			now:     `endpoint: {host: api.test, alternativeNames: [kept.test, new.test]}`,
			want:    `apiServer: {certSANs: [foreign.test, kept.test, new.test]}`,
		},
		"etcd's tag is pinned": {
			stored: `etcd: {local: {dataDir: /data}}`,
			now:    `etcd: {imageTag: 3.5.26-0}`,
			want:   `etcd: {local: {dataDir: /data, imageTag: 3.5.26-0}}`,
		},
		"etcd's tag is let go": {
			stored:  `etcd: {local: {dataDir: /data, imageTag: 3.5.26-0}}`,
			earlier: `etcd: {imageTag: 3.5.26-0}`,
			want:    `etcd: {local: {dataDir: /data}}`,
		},
		"a foreign tag is kept": {
			stored: `etcd: {local: {imageTag: 3.5.9-0}}`,
			now:    `etcd: {extraArgs: {snapshot-count: "5"}}`,
			want:   `etcd: {local: {imageTag: 3.5.9-0, extraArgs: [{name: snapshot-count, value: "5"}]}}`,
		},
		"a gate is taken back, and a foreign one kept": {
			stored:  `scheduler: {extraArgs: [{name: feature-gates, value: "Ours=true,Theirs=false"}]}`,
			earlier: `featureGates: {Ours: true}`,
			want:    `scheduler: {extraArgs: [{name: feature-gates, value: Theirs=false}]}`,
		},
		"audit is taken back, and encryption is not": {
			stored: `apiServer: {extraArgs: [{name: audit-log-path, value: /a}, {name: encryption-provider-config, value: /k}],
  extraVolumes: [{name: pawl-audit}, {name: pawl-encryption}]}`,
			earlier: "encryption: {}\naudit: {policy: '{apiVersion: audit.k8s.io/v1, kind: Policy, rules: [{level: None}]}'}",
			want:    `apiServer: {extraArgs: [{name: encryption-provider-config, value: /k}], extraVolumes: [{name: pawl-encryption}]}`,
		},
		"the image repository is kept": {
			stored:  `imageRepository: images.test`,
			earlier: `kubeadm: {imageRepository: images.test}`,
			want:    `imageRepository: images.test`,
		},
		"kube-proxy comes back": {
			stored:  `proxy: {disabled: true}`,
			earlier: "kubeProxy: {mode: none}\nnetwork: {cni: external}",
			want:    `proxy: {disabled: false}`,
		},
		"external etcd gets no local section": {
			stored: `etcd: {external: {endpoints: [etcd.test]}}`,
			want:   `etcd: {external: {endpoints: [etcd.test]}}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := configuration{cluster: document(t, tt.stored)}
			for range 2 { // a step may be run again
				check(t, c.overlay(manifest(t, tt.now), keysOf(manifest(t, tt.earlier))))
				wantDocument(t, c.cluster, tt.want)
			}
		})
	}
}

func TestOverlayOfFields(t *testing.T) {
	c := configuration{cluster: desired.Fields{}, kubelet: document(t, `{maxPods: 200, podPidsLimit: 99, cgroupDriver: systemd}`)}
	earlier := keysOf(manifest(t, `kubelet: {maxPods: 200, podPidsLimit: 99}`))
	check(t, c.overlay(manifest(t, "kubelet: {maxPods: 250}\nkubeProxy: {mode: nftables}"), earlier))

	wantDocument(t, c.kubelet, `{maxPods: 250, cgroupDriver: systemd}`)
	if c.kubeProxy != nil {
		t.Errorf("a cluster with no kube-proxy was given %s", c.kubeProxy)
	}
}

func TestOverlayRefusesADocumentOfAnotherShape(t *testing.T) {
	c := configuration{cluster: document(t, `apiServer: {extraArgs: {v: "2"}}`)}
	if c.overlay(manifest(t, ""), nil) == nil {
		t.Errorf("flags in the form of v1beta3 became %s", c.cluster)
	}
}

func TestTheRecordLosesNoKeyToACut(t *testing.T) {
	c, w := liveWork(t)
	plane, err := w.OpenPlane(t.Context(), w.Via)
	check(t, err)
	defer plane.API.Close()
	const part = events.PartKubelet
	w.Parts = []events.Part{part}
	store := func(sections, digest string, outcome error) {
		t.Helper()
		w.Manifest, w.Settings = manifest(t, sections), events.Settings{part: digest}
		if err := withRecord(t.Context(), w, plane.API, func() error { return outcome }); !errors.Is(err, outcome) {
			t.Fatalf("got %v, want %v", err, outcome)
		}
	}
	wantRecord := func(digests events.Settings, keys map[events.Part][]string) {
		t.Helper()
		if got, err := plane.API.Record(t.Context()); err != nil || !reflect.DeepEqual(got, kube.Record{Digests: digests, Keys: keys}) {
			t.Fatalf("the record is %v, with error %v; want %v and %v", got, err, digests, keys)
		}
	}

	store(`kubelet: {maxPods: 200}`, "first", nil)
	wantRecord(events.Settings{part: "first"}, map[events.Part][]string{part: {"maxPods"}})

	store(`kubelet: {podPidsLimit: 99}`, "second", errors.New("cut"))
	wantRecord(events.Settings{part: "unfinished"}, map[events.Part][]string{part: {"maxPods", "podPidsLimit"}})

	// Whichever of the two the cut left stored, a manifest with neither takes it back.
	c.Store("kubeadm-config", "ClusterConfiguration", "apiVersion: kubeadm.k8s.io/v1beta4")
	c.Store("kubelet-config", "kubelet", `{maxPods: 200, podPidsLimit: 99, cgroupDriver: systemd}`)
	w.Manifest = manifest(t, "")
	config, err := effectiveConfig(t.Context(), w, plane.API)
	check(t, err)
	wantDocument(t, config.kubelet, `cgroupDriver: systemd`)

	store("", "", nil)
	wantRecord(events.Settings{}, map[events.Part][]string{})
}
