package desired_test

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/pawl/pawl/events/desired"
)

// minimal is three lines long, so what a test appends starts on line 4.
const minimal = "name: prod\nkubernetes: 1.34.3\ncontrolPlane: [{address: 203.0.113.11}]\n"

func parse(t testing.TB, manifest string) *desired.Cluster {
	t.Helper()
	c, err := desired.Parse([]byte(manifest))
	if err != nil {
		t.Fatalf("Parse:\n%v", err)
	}
	return c
}

func problems(t testing.TB, manifest []byte) desired.Problems {
	t.Helper()
	c, err := desired.Parse(manifest)
	ps, ok := errors.AsType[desired.Problems](err)
	if !ok || len(ps) == 0 || c != nil {
		t.Fatalf("Parse returned error %v, want Problems and no cluster", err)
	}
	return ps
}

func toJSON(t testing.TB, v any) string {
	t.Helper()
	data, err := json.Marshal(v)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func examples(t testing.TB) map[string]string {
	t.Helper()
	paths, err := filepath.Glob("../../deploy/examples/*.yaml")
	if err != nil || len(paths) == 0 {
		t.Fatalf("found no examples: %v", err)
	}
	files := map[string]string{}
	for _, path := range paths {
		files[filepath.Base(path)] = readFile(t, path)
	}
	return files
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestExamplesAreValidWithoutWarnings(t *testing.T) {
	manifests := examples(t)
	_, block, _ := strings.Cut(readFile(t, "../../docs/manifest.md"), "```yaml\n")
	manifests["manifest.md"], _, _ = strings.Cut(block, "```")
	for name, manifest := range manifests {
		t.Run(name, func(t *testing.T) {
			if warnings := parse(t, manifest).Warnings(); warnings != nil {
				t.Errorf("warnings: %q", warnings)
			}
		})
	}
}

func TestDefaults(t *testing.T) {
	const want = `{"apiVersion":"pawl/v1","kind":"Cluster","name":"prod","kubernetes":"1.34.3",` +
		`"endpoint":{"host":"203.0.113.11","port":6443},` +
		`"controlPlane":[{"address":"203.0.113.11","taints":[{"key":"node-role.kubernetes.io/control-plane","effect":"NoSchedule"}]}],` +
		`"network":{"pods":"10.244.0.0/16","services":"10.96.0.0/12","cni":"flannel"},` +
		`"mirrors":{"binaries":"https://dl.k8s.io"},"rollout":{"maxUnavailable":"1","drainTimeout":"10m"}}`
	if got := toJSON(t, parse(t, minimal)); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestSameClusterHoweverItIsSaved(t *testing.T) {
	const clean = `kind: Cluster
name: prod
kubernetes: 1.34.3
ssh:
  port: 2222
  strictHostKeys: true
  bastion: {address: "2001:db8::1", user: jump, port: 22}
controlPlane:
  - address: cp1.example.com
    name: cp1
    taints: [{key: a, value: b, effect: NoExecute}]
network: {cni: external}
mirrors: {images: "https://registry.example.com/v2"}
`
	swap := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	var wide []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + clean)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	want := parse(t, clean)
	indented, err := json.MarshalIndent(want, "", "\t")
	if err != nil {
		t.Fatal(err)
	}
	for name, manifest := range map[string]string{
		"BOM":              "\ufeff" + clean,
		"CRLF":             swap("\n", "\r\n"),
		"UTF-16":           string(wide),
		"JSON with tabs":   string(indented),
		"empty documents":  "---\n# nothing\n---\n" + clean + "---\n",
		"empty sections":   clean + "workers: []\nendpoint:\nkubelet: {}\nrollout: ~\nkubeadm: {ignorePreflightErrors: []}\n",
		"case of keys":     swap("controlPlane", "ControlPlane", "ssh", "SSH", "address", "Address"),
		"case of values":   swap("Cluster", "cluster", "prod", "Prod", "cp1", "CP1", "NoExecute", "noexecute", "external", "External", "https://reg", "HTTPS://Reg"),
		"leading v":        swap("1.34.3", "V1.34.3"),
		"quoted scalars":   swap("2222", `"2222"`, "true", "'true'", "prod", `" prod "`),
		"yes":              swap("true", "yes"),
		"trailing marks":   swap("/v2", "/v2//", "cp1.example.com", "cp1.example.com."),
		"long IPv6":        swap("2001:db8::1", "2001:0DB8:0::1"),
		"taint as string":  swap("{key: a, value: b, effect: NoExecute}", "a=b:NoExecute"),
		"bastion a string": swap(`{address: "2001:db8::1", user: jump, port: 22}`, "jump@[2001:db8::1]:22"),
	} {
		t.Run(name, func(t *testing.T) {
			if got := parse(t, manifest); !reflect.DeepEqual(got, want) {
				t.Errorf("got  %s\nwant %s", toJSON(t, got), toJSON(t, want))
			}
		})
	}
}

func TestMergeKeysYieldToOwnAndEarlierKeys(t *testing.T) {
	c := parse(t, minimal+`workers:
  - &a {address: a, labels: &labels {zone: a}}
  - &b {address: b, labels: {<<: *labels, disk: ssd}, ssh: {user: ops}}
  - {<<: [*a, *b], Address: c}
`)
	const want = `[{"address":"a","labels":{"zone":"a"}},` +
		`{"address":"b","labels":{"disk":"ssd","zone":"a"},"ssh":{"user":"ops"}},` +
		`{"address":"c","labels":{"zone":"a"},"ssh":{"user":"ops"}}]`
	if got := toJSON(t, c.Workers); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestLabelsKeepTheirText(t *testing.T) {
	c := parse(t, minimal+"workers: [{address: w, labels: {a: true, b: 1.10, c: 010, D: null, e: }}]")
	want := map[string]string{"a": "true", "b": "1.10", "c": "010", "D": "null", "e": ""}
	if got := c.Workers[0].Labels; !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestKubeletFieldsKeepTheirTypes(t *testing.T) {
	c := parse(t, strings.Replace(minimal, "1.34.3", "1.99.0", 1)+`kubelet:
  maxPods: 0x10
  failSwapOn: no
  cgroupDriver: systemd
  other: {z: [1.5, "1", 'no', ~, 5m], a: {}, big: 9007199254740993}
`)
	const want = `{"cgroupDriver":"systemd","failSwapOn":false,"maxPods":16,` +
		`"other":{"a":{},"big":9007199254740993,"z":[1.5,"1","no",null,"5m"]}}`
	if got := toJSON(t, c.Kubelet); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestSecretsAreRefusedAndNeverEchoed(t *testing.T) {
	for _, addition := range []string{
		"ssh:\n  keyFile: |\n    -----BEGIN OPENSSH PRIVATE KEY-----\n    hunter2\n",
		"ssh:\n  keyFile: -----BEGIN OPENSSH PRIVATE KEY-----\nhunter2\n-----END OPENSSH PRIVATE KEY-----\n",
		"ssh: {keyFile: b3BlbnNzaC1rZXkhunter2}",
		"ssh: {certificateFile: LS0tLS1CRUdJThunter2}",
		"ssh: {password: hunter2}",
		"ssh: {password:hunter2}",
		"ssh: {password: *hunter2}",
		"ssh: {password: !hunter2 }",
		"ssh: {port: hunter2}",
		"ssh: {hostKey: hunter2}",
		"ssh: {bastion: 'ops:hunter2@jump'}",
		"workers: [{address: 'ops:hunter2@w'}]",
		"mirrors: {binaries: 'https://ops:hunter2@example.com'}",
		"mirrors: {binaries: 'https://ops:1/hunter2@example.com'}",
		"mirrors: {images: 'https://example.com/?token=hunter2'}",
		"proxy: {https: 'http://ops:hunter2@example.com'}",
		"proxy: {http: 'http://p', noProxy: 'ops:hunter2@example.com'}",
		"etcd: {extraArgs: {discovery-password: hunter2}}",
		"etcd: {extraArgs: {--discovery-password=hunter2}}",
		"apiServer: {extraArgs: {oidc-issuer-url: 'https://ops:hunter2@example.com'}}",
		`containerd: {extraConfig: "[a]\nb = hunter2"}`,
		`containerd: {extraConfig: "[plugins.'io.containerd.grpc.v1.cri'.registry.configs.a.auth]\npassword = 'hunter2'"}`,
		`rollout: {beforeDrain: "cat <<EOF\n-----BEGIN PRIVATE KEY-----\nhunter2\nEOF"}`,
		`staticPods: {a: {b: "\nPuTTY-User-Key-File-3: hunter2"}}`,
	} {
		if got := toJSON(t, problems(t, []byte(minimal+addition))); strings.Contains(got, "hunter2") {
			t.Errorf("%q gives the secret away: %s", addition, got)
		}
	}
}
