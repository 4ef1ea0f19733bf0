package desired_test

import (
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"

	"github.com/pawl/pawl/events/desired"
)

// free text has VALUE in every field that holds free text.
const freeText = `name: prod
kubernetes: 1.34.3
controlPlane: [{address: 192.0.2.1}]
cloud: {id: 0123456789, hetzner: {sshKeys: [ops]}}
pools: [{name: a, count: 1, type: cx22, image: debian-13, userData: "runcmd: [register VALUE]"}]
apiServer: {extraArgs: {a: VALUE, event-ttl: 1h30m, profiling: false, bind-address: 0.0.0.0}}
controllerManager: {extraArgs: {a: VALUE}}
scheduler: {extraArgs: {a: VALUE}}
etcd: {extraArgs: {a: VALUE, quota-backend-bytes: 8589934592}}
kubelet: {maxPods: 200, evictionHard: {memory.available: 500Mi}, staticPodURLHeader: {Authorization: [Bearer VALUE]}}
kubeProxy: {mode: ipvs, clientConnection: {kubeconfig: VALUE}}
staticPods: {vip: {apiVersion: v1, kind: Pod, metadata: {name: vip}, spec: {containers: [{name: vip, image: vip, env: [{name: A, value: VALUE}]}]}}}
containerd: {extraConfig: "[debug]\naddress = \"VALUE\""}
oidc: {issuerUrl: "https://example.com", clientId: a, requiredClaims: {team: VALUE}}
audit: {policy: "{apiVersion: audit.k8s.io/v1, kind: Policy, rules: [{level: None, users: [VALUE]}]}"}
addons: [{name: a, objects: "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: VALUE}}"}]
rollout:
  beforeDrain: echo VALUE
  afterHealthy: echo VALUE
  checks:
    - {name: a, object: {apiVersion: v1, kind: ConfigMap, name: a}, path: .data.a, equals: VALUE}
    - {name: b, object: {apiVersion: v1, kind: ConfigMap, name: a}, path: .data.b, equals: HEALTH_OK}
`

func withValue(t *testing.T, value string) *desired.Cluster {
	t.Helper()
	c, err := desired.Parse([]byte(strings.ReplaceAll(freeText, "VALUE", value)))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func jsonOf(value any) string {
	text, _ := json.Marshal(value) // plain data
	return string(text)
}

func TestASealedManifestHasNoFreeTextAndComesBackWhole(t *testing.T) {
	c, texts := withValue(t, "planted-7f3a"), desired.Texts{}
	before, sealed := jsonOf(c), texts.Seal(*c)
	if text := jsonOf(sealed); strings.Contains(text, "planted") {
		t.Errorf("the sealed manifest is %s", text)
	}
	for _, plain := range []string{`"1h30m"`, `"false"`, `"0.0.0.0"`, `"8589934592"`, `"maxPods":200`, `"500Mi"`, `"ipvs"`, `"HEALTH_OK"`} {
		if !strings.Contains(jsonOf(sealed), plain) {
			t.Errorf("%s is hidden, and can be no secret", plain)
		}
	}
	if got, want := len(sealed.Sealed()), strings.Count(freeText, "VALUE"); got != want || len(c.Sealed()) > 0 {
		t.Errorf("%d texts are sealed, want %d", got, want)
	}
	if again := texts.Seal(sealed); !reflect.DeepEqual(again, sealed) || jsonOf(c) != before {
		t.Error("sealing changed what was sealed, or the original")
	}
	if unsealed := texts.Unseal(sealed); !reflect.DeepEqual(&unsealed, c) {
		t.Errorf("it came back as %s", jsonOf(unsealed))
	}
}

func TestADiffSaysWhereFreeTextChangedAndNotHow(t *testing.T) {
	before, after := withValue(t, "planted-old"), withValue(t, "planted-new")
	if changes := desired.Diff(new(desired.Texts{}.Seal(*before)), before); changes != nil {
		t.Errorf("a manifest differs from what the log has of it: %v", changes)
	}
	changes := desired.Diff(before, after)
	if text := jsonOf(changes); strings.Contains(text, "planted") || len(changes) != strings.Count(freeText, "VALUE") {
		t.Errorf("the changes are %s", text)
	}
}

func TestANamedSecretStaysText(t *testing.T) {
	const reference, secret = "${secret:~/the.token}", "a\"b\\c\n<d> $(e)"
	c := desired.Cluster{
		APIServer:  desired.Component{ExtraArgs: map[string]string{"a": "is " + reference}},
		Kubelet:    desired.Fields{"a": json.RawMessage(`["is ` + reference + `"]`)},
		Containerd: desired.Containerd{ExtraConfig: `a = "is ` + reference + `"`},
		Rollout:    desired.Rollout{BeforeDrain: &desired.Hook{Run: `echo "` + reference + `"`}},
	}
	expanded, err := c.Expand(func(string) (string, error) { return secret, nil })
	var (
		list  []string
		table struct{ A string }
	)
	if err := errors.Join(err, json.Unmarshal(expanded.Kubelet["a"], &list), toml.Unmarshal([]byte(expanded.Containerd.ExtraConfig), &table)); err != nil {
		t.Fatal(err)
	}
	for _, got := range []string{expanded.APIServer.ExtraArgs["a"], list[0], table.A} {
		if got != "is "+secret {
			t.Errorf("it became %q", got)
		}
	}
	if script, names := expanded.Rollout.BeforeDrain.Script(); script != `echo "${PAWL_SECRET_0}"` || names["PAWL_SECRET_0"] != "~/the.token" {
		t.Errorf("the hook became %q, with %v", script, names)
	}
	if _, err := c.Expand(func(string) (string, error) { return "", errors.ErrUnsupported }); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("a missing secret gave %v", err)
	}
}

func TestWhichWordsOfAHookAreHiddenInItsOutput(t *testing.T) {
	hook := desired.Hook{Run: "TOKEN=hunter2hunter2\nsystemctl --no-block stop backups\ncurl https://chat/services/XyZaBcDeFg -d ${secret:CHAT_TOKEN}"}
	if got := hook.Sensitive(); !slices.Equal(got, []string{"hunter2hunter2", "XyZaBcDeFg"}) {
		t.Errorf("they are %q", got)
	}
}
