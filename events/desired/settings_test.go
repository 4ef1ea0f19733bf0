package desired_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	kubelet "k8s.io/kubelet/config/v1beta1"
)

func TestSettingsAreNormalisedAndDefaulted(t *testing.T) {
	const pod = `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"a"},"spec":{"containers":[{"args":["a%sb\n"],"image":"a","name":"a"}]}}`
	for manifest, want := range map[string]string{
		`remediation: {}`: `"remediation":{"after":"10m","maxNodes":1}`,
		`scheduler: {extraArgs: {--v: 1.10, a: ""}}`:                             `"scheduler":{"extraArgs":{"a":"","v":"1.10"}}`,
		`kubeProxy: {mode: ipvs, ipvs: {strictARP: yes}}`:                        `"kubeProxy":{"ipvs":{"strictARP":true},"mode":"ipvs"}`,
		`proxy: {http: "HTTP://P:3128/", noProxy: "A, .b,*.c,FD00:0::/8,"}`:      `"proxy":{"http":"http://p:3128","noProxy":["a",".b","*.c","fd00::/8"]}`,
		`rollout: {beforeDrain: "a\r\n\tb\r\n"}`:                                 `"beforeDrain":{"run":"a\n\tb","host":"node","timeout":"5m"}`,
		`rollout: {afterHealthy: {run: true, host: Control-Plane, timeout: 1m}}`: `"afterHealthy":{"run":"true","host":"control-plane","timeout":"1m"}`,
		"staticPods: {a: " + fmt.Sprintf(pod, `\r\n`) + "}":                      fmt.Sprintf(pod, `\n`),
	} {
		if got := toJSON(t, parse(t, minimal+manifest)); !strings.Contains(got, want) {
			t.Errorf("%s\ngot  %s\nwant %s in it", manifest, got, want)
		}
	}
}

func TestCheckPathsGetBraces(t *testing.T) {
	const want = `{.status.conditions[?(@.type=="Ready")].status}`
	for _, path := range []string{want, want[1 : len(want)-1], want[2 : len(want)-1]} {
		c := parse(t, minimal+"rollout: {checks: [{name: a, object: {apiVersion: v1, kind: Node, name: a}, equals: True, for: 0s, path: '"+path+"'}]}")
		if got := c.Rollout.Checks[0]; got.Path != want || got.Equals != "True" {
			t.Errorf("%s: got %+v", path, got)
		}
	}
}

func TestChecksAreCapped(t *testing.T) {
	manifest := minimal + "rollout:\n  checks:\n"
	check := func(i int) string {
		return fmt.Sprintf("  - {name: c%d, object: {apiVersion: v1, kind: Node, name: a}, condition: Ready}\n", i)
	}
	for i := range 20 {
		manifest += check(i)
	}
	parse(t, manifest)
	if got := problems(t, []byte(manifest+check(20))).Error(); !strings.Contains(got, "the limit is 20") {
		t.Errorf("got %s", got)
	}
}

func TestManyHostsBehindAProxyNeedARange(t *testing.T) {
	manifest := minimal + "network: {pods: 10.128.0.0/12}\nworkers:\n"
	for i := range 499 {
		manifest += fmt.Sprintf("- address: w%d\n", i)
	}
	const oneMore, proxy = "- address: last\n", "proxy: {http: 'http://p', noProxy: [%s]}"
	parse(t, manifest+fmt.Sprintf(proxy, "192.0.2.1"))
	parse(t, manifest+oneMore+fmt.Sprintf(proxy, "192.0.2.0/23"))
	if got := problems(t, []byte(manifest+oneMore+fmt.Sprintf(proxy, "192.0.2.1"))).Error(); !strings.Contains(got, "over 500 hosts") {
		t.Errorf("got %s", got)
	}
}

func TestTablesThatTheExecutorWritesCannotBeRedefined(t *testing.T) {
	config := readFile(t, "../../services/executor/internal/host/files/containerd.toml")
	tables := 0
	for line := range strings.Lines(config) {
		if !strings.HasPrefix(line, "[") || strings.Contains(line, "{{") { // logins are refused for another reason
			continue
		}
		tables++
		respelt := strings.ReplaceAll(line, `"`, "'")
		if got := problems(t, fmt.Appendf(nil, "%scontainerd: {extraConfig: %q}", minimal, respelt)).Error(); !strings.Contains(got, "redefines") {
			t.Errorf("%s: got %s", line, got)
		}
	}
	if tables == 0 {
		t.Error("found no tables")
	}
	// Those above and beside them are free.
	parse(t, minimal+`containerd:
  extraConfig: |
    [plugins."io.containerd.grpc.v1.cri".containerd]
    snapshotter = "native"
    [plugins."io.containerd.grpc.v1.cri".containerd.runtimes.kata]
`)
}

func TestNoKubeletFieldIsTakenForAMisplacedSection(t *testing.T) {
	reliedOn := map[string]string{
		"clusterDomain": "cluster.local", "containerRuntimeEndpoint": "'unix:///run/containerd/containerd.sock'", "healthzBindAddress": "127.0.0.1",
		"healthzPort": "10248", "registerNode": "true", "staticPodPath": "/etc/kubernetes/manifests",
	}
	for f := range reflect.TypeFor[kubelet.KubeletConfiguration]().Fields() {
		if key, _, _ := strings.Cut(f.Tag.Get("json"), ","); key != "" {
			zero, _ := json.Marshal(reflect.Zero(f.Type).Interface())
			if f.Type.Kind() == reflect.String {
				zero = []byte("systemd")
			}
			c := parse(t, minimal+"kubelet: {"+key+": "+cmp.Or(reliedOn[key], string(zero))+"}")
			if _, kept := c.Kubelet[key]; !kept && string(zero) != "null" {
				t.Errorf("%s was dropped", key)
			}
		}
	}
}
