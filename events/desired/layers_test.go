package desired_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pawl/pawl/events/desired"
)

const baseLayer = `kubernetes: 1.34.3
labels: {env: dev, team: shop}
ssh: {user: ops, port: 2222}
workers: [{address: 192.0.2.21}, {address: 192.0.2.22}]
kubelet: {maxPods: 100, evictionHard: {memory.available: 100Mi, nodefs.available: 5%}}
apiServer: {extraArgs: {v: "2", profiling: "false"}}
groups: [{name: db, labels: {tier: db}}, {name: web}]
`

const ownLayer = "name: prod\ncontrolPlane: [{address: 192.0.2.11}]\n"

// merge lays files over each other. All but the first are in the folder sub.
func merge(files ...string) (*desired.Cluster, error) {
	var layers desired.Layers
	for i, text := range files {
		root, err := desired.ParseYAML([]byte(text))
		if err != nil {
			return nil, err
		}
		layers = append(layers, desired.Layer{Name: fmt.Sprint("f", i+1), Dir: strings.Repeat("sub", min(i, 1)), Root: root})
	}
	root, err := layers.Merge()
	if err != nil {
		return nil, layers.Locate(err)
	}
	c, err := desired.Decode(root, func(name string) (string, error) { return "read " + name, nil })
	return c, layers.Locate(err)
}

func TestWhatALayerChanges(t *testing.T) {
	plain := parse(t, baseLayer+ownLayer)
	for over, want := range map[string]string{
		"":                                             "",
		"Kubernetes: v1.35.0":                          "kubernetes: 1.34.3 -> 1.35.0",
		"SSH: {User: root}":                            "ssh.user: ops -> root",
		"ssh: {user: null}":                            "ssh.user: removed ops",
		"ssh: {bastion: null}":                         "",
		"labels: {env: prod, team: null, x: ~}":        "labels.env: dev -> prod; labels.team: removed shop",
		"labels: {Env: prod}":                          "labels.Env: added prod",
		"apiServer: {extraArgs: {--v: 4}}":             "apiServer.extraArgs.v: 2 -> 4",
		"kubelet: {maxPods: 110}":                      "kubelet.maxPods: 100 -> 110",
		"workers: [{address: 192.0.2.22}]":             `workers[192.0.2.21:2222]: removed {"address":"192.0.2.21"}`,
		"groups: [{name: DB, labels: {a: b}}]":         "groups[db].labels.a: added b",
		"groups: [{name: new}]":                        `groups[new]: added {"name":"new"}`,
		"groups: []":                                   `groups[db]: removed {"name":"db","labels":{"tier":"db"}}; groups[web]: removed {"name":"web"}`,
		"ssh: {<<: {user: root, port: 1}, port: 2222}": "ssh.user: ops -> root",
	} {
		c, err := merge(baseLayer, ownLayer, over)
		if err != nil {
			t.Errorf("%s: %v", over, err)
			continue
		}
		var got []string
		for _, change := range desired.Diff(plain, c) {
			got = append(got, change.String())
		}
		if strings.Join(got, "; ") != want {
			t.Errorf("%s changes %q, want %q", over, got, want)
		}
	}
}

func TestAnotherProgramsSettingsMergeAtEveryDepth(t *testing.T) {
	c, err := merge(baseLayer, ownLayer+"kubelet: {evictionHard: {memory.available: 1Gi}}")
	if err != nil || string(c.Kubelet["evictionHard"]) != `{"memory.available":"1Gi","nodefs.available":"5%"}` {
		t.Errorf("got %+v, with error %v", c, err)
	}
}

func TestAPathStartsAtItsOwnFile(t *testing.T) {
	c, err := merge(`kubernetes: 1.34.3
files: [{path: /etc/a, content: {fromFile: a}}]
addons: [{name: a, path: a}, {name: far, helm: {repo: "https://charts.example.com", chart: x, version: 1.0.0, valuesFiles: [v]}}]`,
		ownLayer+`rollout: {afterDrain: {run: {fromFile: hook}}}
addons: [{name: b, path: b}, {name: c, path: /c}, {name: far, helm: {chart: y}}, {name: near, helm: {chart: z, valuesFiles: [w]}}]`)
	if err != nil {
		t.Fatal(err)
	}
	a := c.Addons
	got := fmt.Sprintln(c.Files[0].Content, c.Rollout.AfterDrain.Run, a[0].Path, a[1].Helm.Chart, a[1].Helm.ValuesFiles, a[2].Path, a[3].Path, a[4].Helm.Chart, a[4].Helm.ValuesFiles)
	if want := "read a read sub/hook a y [v] sub/b /c sub/z [sub/w]\n"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAProblemNamesItsFileAndLine(t *testing.T) {
	for over, want := range map[string]string{
		"\n\nwrokers: []":                       "f3: line 3: wrokers: unknown key",
		"\nwrokers:":                            "f3: line 2: wrokers: unknown key",
		"ssh:\n  port: many":                    "f3: line 2: ssh.port: must be a whole number",
		"ssh: {}\nSSH: {}":                      "f3: line 2: ssh: repeated key: it is already set on line 1 of f3",
		"workers:\n- {address: 192.0.2.11}":     "f3: line 2: workers[0].address: controlPlane[0] (line 2 of f2) has the same address",
		"groups:\n- {name: db}\n- {name: db}":   "f3: line 3: groups[2].name",
		"controlPlane: [{address: 192.0.2.21}]": "f1: line 4: workers[0].address: controlPlane[0] (line 1 of f3)",
		"- a list":                              "f3: line 1: a manifest is a set of keys",
	} {
		if _, err := merge(baseLayer, ownLayer, over); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %s", over, err, want)
		}
	}
}

func TestKeysAreNotLaidOverAShortBastion(t *testing.T) {
	_, err := merge(baseLayer, ownLayer+"ssh: {bastion: 'ops@jump.example.com:2222'}", "ssh: {bastion: {address: eu.example.com}}")
	if err == nil || !strings.Contains(err.Error(), "f3: line 1: ssh.bastion: has keys") {
		t.Errorf("got %v", err)
	}
}
