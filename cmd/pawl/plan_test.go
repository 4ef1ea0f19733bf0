package main

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
)

func TestASavedPlanHasNoSecretAndBindsItsManifest(t *testing.T) {
	workspace(t)
	addToManifest(t, "rollout: {beforeDrain: notify "+planted+"}\n")
	pawl(t, exit.Done, "plan", "--out", "saved", "--only", "control-plane")
	saved, err := os.ReadFile("saved")
	check(t, err)
	if strings.Contains(string(saved), planted) {
		t.Error("the file has the hook")
	}
	// As PowerShell or git on Windows would leave it.
	check(t, os.WriteFile("saved", []byte("\ufeff"+strings.ReplaceAll(string(saved), "\n", "\r\n")), 0o600))
	pawl(t, exit.Halted, "apply", "--plan", "saved", "--timeout", "1ms")
	history, _ := pawl(t, exit.Done, "audit")
	wantText(t, history, "only control-plane")

	_, said := pawl(t, exit.Invalid, "apply", "--plan", "saved", "--prune", "w1")
	wantText(t, said, "give those to pawl plan")
	addToManifest(t, "kubelet: {maxPods: 60}\n")
	_, said = pawl(t, exit.Invalid, "apply", "--plan", "saved")
	wantText(t, said, "the manifest has changed since the plan was made", "kubelet.maxPods: added 60")
}

func TestASavedPlanIsAppliedServed(t *testing.T) {
	workspace(t)
	newBus(t)
	serveAll(t)
	pawl(t, exit.Done, "plan", "--out", "saved", "--only", "control-plane", "--timeout", "1s")
	pawl(t, exit.Halted, "apply", "--plan", "saved", "--timeout", "1ms")
	history, _ := pawl(t, exit.Done, "audit")
	wantText(t, history, "only control-plane")

	addToManifest(t, "kubelet: {maxPods: 60}\n")
	_, said := pawl(t, exit.Invalid, "apply", "--plan", "saved")
	wantText(t, said, "kubelet.maxPods: added 60")
}

// A plan may wait for its merge while pawl is updated, so this sample never changes.
func TestASavedPlanOfFormat1(t *testing.T) {
	sample := readFile(t, "testdata/format1.plan")
	host := workspace(t)
	check(t, os.WriteFile("saved", []byte(strings.ReplaceAll(sample, "42222", strconv.Itoa(host.port))), 0o600))
	addToManifest(t, "rollout: {beforeDrain: notify}\n")
	pawl(t, exit.Halted, "apply", "--plan", "saved", "--timeout", "1ms")
	history, _ := pawl(t, exit.Done, "audit")
	wantText(t, history, "only control-plane")
}

func TestOtherFilesAreNoSavedPlan(t *testing.T) {
	workspace(t)
	shown, _ := pawl(t, exit.Done, "plan", "-o", "json")
	for text, want := range map[string]string{"": "not a whole file", shown: "not a whole file", `{"pawlPlan": 1, "plan": {`: "not a whole file", `{"pawlPlan": 2}`: "use a newer pawl"} {
		check(t, os.WriteFile("saved", []byte(text), 0o600))
		_, said := pawl(t, exit.Invalid, "apply", "--plan", "saved")
		wantText(t, said, want)
	}
	pawl(t, exit.Invalid, "plan", "--out", "./pawl.yaml")
}

func TestRenderAndValidateKeepSecrets(t *testing.T) {
	workspace(t)
	addToManifest(t, "addons: [{name: a, path: a.yaml, params: {token: 'env:A_TOKEN'}}, {name: b, helm: {chart: ./b, namespace: shop, values: {key: "+planted+"}}}]\n")
	check(t, os.MkdirAll("b/templates", 0o755))
	for name, text := range map[string]string{
		"a.yaml":             "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {url: 'https://{{.Params.token}}@a', back: '{{upper .Params.token}}'}}",
		"b/Chart.yaml":       "{apiVersion: v2, name: b, version: 1.0.0}",
		"b/templates/b.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: '{{.Release.Name}}-{{.Release.Namespace}}'}, stringData: {key: '{{.Values.key}}'}}",
	} {
		check(t, os.WriteFile(name, []byte(text), 0o600))
	}
	pawl(t, exit.Done, "validate")
	pawl(t, exit.Invalid, "render")
	t.Setenv("A_TOKEN", planted)
	out, _ := pawl(t, exit.Done, "render")
	wantText(t, out, "# add-on a", "url: https://[redacted]@a", "back: '[redacted]'", "name: b-shop", "key: '[redacted]'")
	if out, _ = pawl(t, exit.Done, "render", "b", "--show-secrets"); !strings.Contains(out, planted) || strings.Contains(out, "add-on a") {
		t.Errorf("got:\n%s", out)
	}
}
