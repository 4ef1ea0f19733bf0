package desired_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"
	"pgregory.net/rapid"

	"github.com/pawl/pawl/events/desired"
)

// roundTrip checks that c survives the way from the CLI to the controller, and
// from the log to a reader that only unmarshals.
func roundTrip(c *desired.Cluster) error {
	data, err := json.Marshal(c)
	if err != nil {
		return err
	}
	parsed, err := desired.Parse(data)
	if err != nil {
		return fmt.Errorf("%s: %w", data, err)
	}
	var decoded *desired.Cluster
	if err := json.Unmarshal(data, &decoded); err != nil {
		return fmt.Errorf("%s: %w", data, err)
	}
	if !reflect.DeepEqual(parsed, c) || !reflect.DeepEqual(decoded, c) || desired.Diff(c, parsed) != nil {
		return fmt.Errorf("%s came back as %+v and %+v", data, parsed, decoded)
	}
	return nil
}

// section draws a YAML mapping that has each key, or not, with one of its values.
func section(t *rapid.T, choices ...[]string) string {
	var b strings.Builder
	for _, choice := range choices {
		if key := choice[0]; rapid.Bool().Draw(t, "has "+key) {
			fmt.Fprintf(&b, "%s: %s, ", key, rapid.SampledFrom(choice[1:]).Draw(t, key))
		}
	}
	return b.String()
}

func drawSSH(t *rapid.T) string {
	return "{" + section(t,
		[]string{"user", "ops", `'CORP\ops'`, "1000", "null"},
		[]string{"port", "22", "'2222'"},
		[]string{"keyFile", "~/.ssh/id", `'C:\Users\Zoë <ops>\id'`},
		[]string{"bastion", "none", "'j@Jump:22'", "'[2001:db8::1]'", "{address: jump_1, hostKey: '" + fingerprint + "'}"},
	) + "}"
}

func drawHosts(t *rapid.T, role string, least int) string {
	var b strings.Builder
	for i := range rapid.IntRange(least, 4).Draw(t, role) {
		label := rapid.StringMatching(`[a-zA-Z0-9]([a-zA-Z0-9._-]{0,8}[a-zA-Z0-9])?`).Draw(t, "label")
		fmt.Fprintf(&b, "{address: %s%d, %s}, ", role, i, section(t,
			[]string{"name", fmt.Sprint(role, i), "''"},
			[]string{"labels", "{}", "{a: 1.10, b: , c: null}", "{" + label + ": " + label + "}"},
			[]string{"taints", "[]", "~", "['" + label + ":noschedule', {key: a/b, value: true, effect: NoExecute}]"},
			[]string{"ssh", drawSSH(t)},
		))
	}
	return "[" + b.String() + "]"
}

func drawValue(t *rapid.T, depth int) string {
	values := []string{
		"~", "yes", "'yes'", "0o17", "1_000", "-0", ".5", "1e3", "2026-01-01", "{}", "[]", `{"<<": "&"}`,
		fmt.Sprint(rapid.Float64().Draw(t, "float")),
		fmt.Sprintf("%q", rapid.StringMatching(`[ -~é世😀]{0,8}`).Draw(t, "text")),
	}
	if depth > 0 {
		a, b := drawValue(t, depth-1), drawValue(t, depth-1)
		values = append(values, "["+a+", "+b+"]", "{z: "+a+", 1: "+b+"}")
	}
	return rapid.SampledFrom(values).Draw(t, "value")
}

func drawScript(t *rapid.T) string {
	return fmt.Sprintf("%q", rapid.StringMatching(`\n?[!-~]([ -~é\t\n]|\r\n){0,12}`).Draw(t, "script"))
}

func drawRollout(t *rapid.T) string {
	const check = "[{name: Ceph, object: {apiVersion: v1, kind: Pod, name: a}, "
	return "{" + section(t,
		[]string{"maxUnavailable", "10 %", "3"},
		[]string{"drainTimeout", fmt.Sprintf("%dns", rapid.Int64Range(1, int64(45*time.Minute)).Draw(t, "ns"))},
		[]string{"groupBy", "example.com/Rack", "''"},
		[]string{"checks", "[]", check + "condition: Ready, for: 0}]", check + "path: status.ready, equals: true, for: 1h}]"},
		[]string{"beforeDrain", "~", drawScript(t)},
		[]string{"afterHealthy", "{host: Control-Plane, timeout: 40m, run: " + drawScript(t) + "}"},
	) + "}"
}

func TestRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// A release that pawl does not know may have any field.
		manifest := "{name: Prod, kubernetes: v1.99.3, controlPlane: " + drawHosts(t, "CP", 1) + ", " + section(t,
			[]string{"workers", drawHosts(t, "W", 0)},
			[]string{"ssh", drawSSH(t)},
			[]string{"endpoint", "{alternativeNames: []}", "{host: API.example.com., port: 443, alternativeNames: ['*.A', '::1']}"},
			[]string{"network", "{pods: 172.16.0.0/20}", "{pods: 'FD00:0::/56', services: 'fd01::/108', cni: External}"},
			[]string{"mirrors", "{binaries: 'HTTP://Mirror:80/a b/'}", "{images: 'https://[2001:db8::1]:5000'}"},
			[]string{"rollout", drawRollout(t)},
			[]string{"remediation", "{}", "~", "{after: 90s, maxNodes: '2'}"},
			[]string{"apiServer", "{extraArgs: {}}", "{extraArgs: {--v: 2, profiling: no, audit-log-path: ''}}"},
			[]string{"controllerManager", "{extraArgs: {bind-address: '::'}}"},
			[]string{"scheduler", "{}", "{extraArgs: {bind-address: 127.0.0.1}}"},
			[]string{"etcd", "{imageTag: 3.10}", "{extraArgs: {auth-token: simple}}"},
			[]string{"kubeProxy", "{}", "{field: " + drawValue(t, 1) + "}"},
			[]string{"containerd", "{extraConfig: ''}", `{maxConcurrentDownloads: 5, extraConfig: "# a\r\n[debug]\n\tlevel = 'info'\n"}`},
			[]string{"proxy", "{noProxy: ''}", "{http: 'HTTP://Proxy:3128/', noProxy: 'A., .b,'}", "{https: 'http://p', noProxy: ['*.c', 'FD00:0::/8', '[::1]']}"},
			[]string{"staticPods", "{}", "{a: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: a, args: [" + drawScript(t) + "]}]}}}"},
			[]string{"kubelet", "{}", "{field: " + drawValue(t, 2) + "}"},
			[]string{"kubeadm", "{ignorePreflightErrors: []}", "{ignorePreflightErrors: [NumCPU, Port-6443]}"},
		) + "}"
		c, err := desired.Parse([]byte(manifest))
		if err == nil {
			err = roundTrip(c)
		}
		if err != nil {
			t.Fatalf("%s\n%v", manifest, err)
		}
	})
}

func FuzzParse(f *testing.F) {
	for _, manifest := range examples(f) {
		f.Add([]byte(manifest))
	}
	for _, file := range txtar.Parse([]byte(readFile(f, "testdata/problems.txtar"))).Files {
		manifest, _, _ := strings.Cut(string(file.Data), "====")
		f.Add([]byte(manifest))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		c, err := desired.Parse(data)
		if err != nil {
			if ps := problems(t, data); strings.Count(ps.Error(), "\n") != len(ps)-1 {
				t.Errorf("want one line a problem, got %q", ps)
			}
		} else if err := roundTrip(c); err != nil {
			t.Error(err)
		}
	})
}
