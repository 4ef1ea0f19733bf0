package logs

import (
	"strings"
	"testing"

	"github.com/pawl/pawl/events/bundle"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/internal/secrets"
)

func TestEverySecretOfTheManifestIsHidden(t *testing.T) {
	m, err := desired.Parse([]byte(`name: prod
kubernetes: 1.37.2
controlPlane: [{address: 203.0.113.11}]
scheduler: {extraArgs: {vmodule: Zq7inFlag9x=1}}
containerd: {registries: [{host: registry.example.com, login: LOGIN}]}
rollout: {afterDrain: "curl -u ada:Zq7inHook9x https://example.com"}
groups: [{name: db, files: [{path: /etc/a/b, content: "${secret:FILE}"}, {path: /etc/a/c, content: "key = Zq7inFile9x"}]}]`))
	if err != nil {
		t.Fatal(err)
	}
	values := map[string]string{"LOGIN": "ada:Zq7login", "FILE": "first line\nZq7second9x"}
	store := secrets.Source{Getenv: func(name string) string { return values[name] }}.For("prod")
	hidden, err := toHide(m, store)
	const log = "ready: Zq7inFlag9x=1 Zq7login ada:Zq7inHook9x Zq7second9x Zq7inFile9x"
	if got := bundle.Hider(hidden).Replace(log); err != nil || strings.Contains(got, "Zq7") || !strings.HasPrefix(got, "ready") {
		t.Errorf("got %q, %v", got, err)
	}
	delete(values, "FILE")
	if _, err := toHide(m, store); err == nil || !strings.Contains(err.Error(), "FILE") {
		t.Errorf("got %v with a secret missing", err)
	}
}
