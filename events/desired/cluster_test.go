package desired_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl/events/desired"
)

const (
	publicKey   = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA root@w"
	fingerprint = "SHA256:47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU"
)

func TestLogin(t *testing.T) {
	c := parse(t, minimal+`ssh: {user: ops, keyFile: id, strictHostKeys: true, bastion: {address: jump, user: j, hostKey: "`+fingerprint+`"}}
workers:
  - {address: a}
  - {address: b, ssh: {user: root, port: 2222, hostKey: `+publicKey+`, bastion: other_jump}}
  - {address: c, ssh: {keyFile: id2, certificateFile: cert, bastion: None}}
`)
	for i, want := range []desired.SSH{
		{User: "ops", KeyFile: "id", Bastion: &desired.Bastion{Address: "jump", User: "j", HostKey: fingerprint}},
		{User: "root", Port: 2222, KeyFile: "id", HostKey: publicKey, Bastion: &desired.Bastion{Address: "other_jump"}},
		{User: "ops", KeyFile: "id2", CertificateFile: "cert", Bastion: &desired.Bastion{Address: "none"}},
	} {
		want.StrictHostKeys = true
		if got := c.Login(c.Workers[i]); !reflect.DeepEqual(got, want) {
			t.Errorf("worker %d: got %s, want %s", i, toJSON(t, got), toJSON(t, want))
		}
	}
}

func TestEndpointDefaultsToThePrivateAddress(t *testing.T) {
	c := parse(t, "name: a\nkubernetes: 1.31.0\ncontrolPlane: [{address: cp_1, privateAddress: '2001:db8::1'}]")
	if got := c.Endpoint.Address(); got != "[2001:db8::1]:6443" {
		t.Errorf("got %s", got)
	}
}

func TestWarnings(t *testing.T) {
	for manifest, want := range map[string][]string{
		"kubernetes: 1.36.9\ncontrolPlane: [{address: a, taints: ['a:PreferNoSchedule']}]":                   nil,
		"kubernetes: 1.38.0\ncontrolPlane: [{address: a}]":                                                   {"no workers", "newer than 1.37"},
		"kubernetes: 1.34.3\ncontrolPlane: [{address: a}, {address: b, taints: []}]":                         {"endpoint a is one of 2", "odd number"},
		"kubernetes: 1.34.3\ncontrolPlane: [{address: a}, {address: b, taints: []}]\nendpoint: {host: b}":    {"endpoint b is one of 2", "odd number"},
		"kubernetes: 1.34.3\ncontrolPlane: [{address: a, taints: []}]\nmirrors: {binaries: 'http://mirror'}": nil,
	} {
		if got := parse(t, "name: a\n"+manifest).Warnings(); !slices.EqualFunc(got, want, strings.Contains) {
			t.Errorf("%s\ngot %q, want %q", manifest, got, want)
		}
	}
}

func TestIgnores(t *testing.T) {
	some := desired.Kubeadm{IgnorePreflightErrors: []string{"numcpu"}}
	all := desired.Kubeadm{IgnorePreflightErrors: []string{"All"}}
	if !some.Ignores("NumCPU") || some.Ignores("Mem") || !all.Ignores("Mem") {
		t.Error("want a check ignored by its name in any case, or by all, and not otherwise")
	}
}

func TestVersionsOrderByNumber(t *testing.T) {
	var previous desired.Version
	for _, text := range []string{"1.9.11", "1.34.3", "1.34.10", "2.0.0"} {
		v, err := desired.ParseVersion("v" + text)
		if err != nil || v.String() != text || v.Compare(previous) != 1 || previous.Compare(v) != -1 {
			t.Errorf("ParseVersion(v%s) = %v, %v; want it after %v", text, v, err, previous)
		}
		previous = v
	}
	for _, text := range []string{"", "latest", "1.34", "1.34.x", "1.34.3-rc.1", "1.+34.3"} {
		if v, err := desired.ParseVersion(text); err == nil {
			t.Errorf("ParseVersion(%q) = %v, want an error", text, v)
		}
	}
}

func TestBudgetOf(t *testing.T) {
	for text, want := range map[string]int{"~": 1, "3": 3, "1%": 1, "10%": 2, "100%": 29} {
		if got := parse(t, minimal+"rollout:\n  maxUnavailable: "+text).Rollout.MaxUnavailable.Of(29); got != want {
			t.Errorf("%s of 29 = %d, want %d", text, got, want)
		}
	}
}

func TestDurationString(t *testing.T) {
	for _, want := range []string{"10s", "10m", "1m30s", "1h", "1h10m", "1h0m5s", "1m0.5s"} {
		d, err := time.ParseDuration(want)
		if got := desired.Duration(d).String(); err != nil || got != want {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	}
}

func TestTaintString(t *testing.T) {
	for _, want := range []string{"a=b:NoExecute", "example.com/a:NoSchedule"} {
		c := parse(t, minimal+"workers: [{address: w, taints: ['"+want+"']}]")
		if got := c.Workers[0].Taints[0].String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestDiff(t *testing.T) {
	before := parse(t, minimal+`workers:
  - {address: a, labels: {zone: x, old: y}}
  - {address: b}
  - {address: b, ssh: {port: 2222}}
`)
	before.Kubelet = desired.Fields{"maxPods": []byte(`"50"`)}
	after := parse(t, strings.Replace(minimal, "1.34.3", "1.35.0", 1)+`kubelet: {maxPods: 50}
ssh: {user: ops}
workers:
  - {address: c}
  - {address: b}
  - {address: a, labels: {zone: z, new: ""}}
`)
	want := []string{
		`kubelet.maxPods: "50" -> 50`,
		`kubernetes: 1.34.3 -> 1.35.0`,
		`ssh.user: added ops`,
		`workers[c]: added {"address":"c"}`,
		`workers[a].labels.new: added ""`,
		`workers[a].labels.old: removed y`,
		`workers[a].labels.zone: x -> z`,
		`workers[b:2222]: removed {"address":"b","ssh":{"port":2222}}`,
	}
	var got []string
	for _, change := range desired.Diff(before, after) {
		got = append(got, change.String())
	}
	if !slices.Equal(got, want) {
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
	first := desired.Diff(nil, after)
	if len(first) == 0 || slices.ContainsFunc(first, func(c desired.Change) bool { return c.From != "" }) {
		t.Errorf("from no manifest, want only additions; got %v", first)
	}
}

func TestDiffOfSettingsKeepsEachChangeOnOneLine(t *testing.T) {
	before := parse(t, minimal+"apiServer: {extraArgs: {--v: 2, profiling: false}}")
	after := parse(t, minimal+`apiServer: {extraArgs: {v: 4, --profiling: "false"}}
remediation: {}
`)
	before.TrustedCAs, after.TrustedCAs = "one", "one\ntwo"
	want := []string{
		`apiServer.extraArgs.v: 2 -> 4`,
		`remediation.after: added 10m`,
		`remediation.maxNodes: added 1`,
		`trustedCAs:`,
	}
	if got := desired.Diff(before, after); !slices.EqualFunc(got, want, func(c desired.Change, s string) bool { return c.String() == s }) {
		t.Errorf("got %q, want %q", got, want)
	}
}
