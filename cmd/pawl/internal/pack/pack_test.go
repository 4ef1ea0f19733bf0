package pack

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/text/encoding/unicode"

	"github.com/pawl/pawl/events/bundle"
	"github.com/pawl/pawl/events/desired"
)

type files map[string]string

func (f files) write(t *testing.T) string {
	t.Helper()
	dir, tree := t.TempDir(), fstest.MapFS{}
	for name, text := range f {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	if err := os.CopyFS(dir, tree); err != nil {
		t.Fatal(err)
	}
	return dir
}

func (f files) getenv(name string) string { return f[name] }

func cluster(t *testing.T, addons string) *desired.Cluster {
	t.Helper()
	c, err := desired.Parse([]byte("{name: prod, kubernetes: 1.34.3, controlPlane: [{address: 192.0.2.1}], addons: [" + addons + "]}"))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// one packs one add-on, and returns what is left of it and its bundle.
func one(t *testing.T, addon string, opts Options) (desired.Addon, bundle.Bundle) {
	t.Helper()
	c := cluster(t, addon)
	packed, err := Addons(t.Context(), c, opts)
	if err != nil || len(packed) != 1 {
		t.Fatalf("got %d bundles and %v", len(packed), err)
	}
	if _, err := desired.Parse([]byte(asJSON(c))); err != nil {
		t.Fatalf("a controller would refuse it: %v", err)
	}
	b, err := bundle.Decode(packed[0])
	if err != nil {
		t.Fatal(err)
	}
	return c.Addons[0], b
}

func refused(t *testing.T, addon string, opts Options, want string) {
	t.Helper()
	_, err := Addons(t.Context(), cluster(t, addon), opts)
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
		t.Errorf("%s: got %v, want %q", addon, err, want)
	}
}

func asJSON(v any) string {
	text, _ := json.Marshal(v) // what fails is empty, and compares unequal
	return string(text)
}

func object(name, rest string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\n" + rest
}

func TestAFolderIsRenderedInOrder(t *testing.T) {
	dir := files{
		"a/2.YML": object("two", `data:
  plain: {{ required "give plain" .Params.plain }} {{ default "usual" .Params.other }}
  secret: {{ .Params.secret | b64enc }} {{ .Credentials.HCLOUD_TOKEN }}
  config: {{ .Config.Name }} {{ .Config.ClusterNetwork.PodSubnet }} {{ .Config.APIEndpoint.Host }} {{ Registry "quay.io" }}
  keys: {{ dict "c" 1 "a" 2 "b" 3 | keys | join "" }}`),
		"a/1.json":     `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "one"}}`,
		"a/3.yaml":     "{{ if .Params.other }}" + object("three", "") + "{{ end }}",
		"a/._1.json":   "\x00",
		"a/README.md":  "not read",
		"a/sub/4.yaml": object("four", ""),
	}.write(t)
	env := files{"SECRET": "s3cret", "HCLOUD_TOKEN": "a-token", "OS_PASSWORD": "unused-password"}
	a, b := one(t, "{name: a, path: a, params: {plain: x, secret: 'env:SECRET'}, timeout: 1m, noWait: true}", Options{Dir: dir, Getenv: env.getenv})

	if got, want := asJSON(a), `{"name":"a","digest":"`+a.Digest+`","timeout":"1m","noWait":true}`; got != want {
		t.Errorf("the log would have %s", got)
	}
	if len(b.Objects) != 2 || b.Objects[0].GetName() != "one" {
		t.Fatalf("got %s", asJSON(b.Objects))
	}
	want := `{"config":"prod 10.244.0.0/16 192.0.2.1 quay.io","keys":"abc","plain":"x usual","secret":"czNjcmV0 a-token"}`
	if got := asJSON(b.Objects[1].Object["data"]); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got := asJSON(b.Hidden); got != `["a-token","czNjcmV0"]` {
		t.Errorf("it hides %s", got)
	}
}

func TestHowAFileIsSavedDoesNotChangeItsDigest(t *testing.T) {
	text := object("é", "data:\n  lines: |\n    {{ .Config.Name }}\n    two\n")
	windows := strings.ReplaceAll(text, "\n", "\r\n")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	if err != nil {
		t.Fatal(err)
	}
	digest := func(text string) string {
		a, _ := one(t, "{name: a, path: file}", Options{Dir: files{"file": text}.write(t)})
		return a.Digest
	}
	for _, saved := range []string{"\ufeff" + text, windows, wide, "---\n# note\n---\n" + text + "---\n"} {
		if digest(saved) != digest(text) {
			t.Errorf("%q has another digest", saved)
		}
	}
	if digest(text+"    three\n") == digest(text) {
		t.Error("a change keeps the digest")
	}
}

func TestVerbatimFilesKeepTheirBraces(t *testing.T) {
	_, b := one(t, "{name: a, path: f, verbatim: true}", Options{Dir: files{"f": object("a", "data: {rule: '{{ $value }}'}")}.write(t)})
	if got := asJSON(b.Objects[0].Object["data"]); got != `{"rule":"{{ $value }}"}` {
		t.Errorf("got %s", got)
	}
}

func TestMistakesInTemplatesAreLocated(t *testing.T) {
	for line, want := range map[string]string{
		`{{ env "HOME" }}`:                            `f.yaml:5: function "env" not defined`,
		`{{ genCA "a" 1 }}`:                           `f.yaml:5: function "genCA" not defined`,
		`{{ .CustomCredentials.X }}`:                  "at <.CustomCredentials.X>: pawl gives templates no CustomCredentials: write the value in",
		`{{ required "give x" .Params.x }}`:           "give x",
		`{{ fail .Params.secret }}`:                   "[redacted]",
		`x: {{ .Params.x }}`:                          "f.yaml, as rendered: line 5 uses a param or credential that is not set",
		`x: {{ .Credentials.SECRET }}`:                "is not set",
		`x: {{ .Credentials.HCLOUD_TOKEN | quote }}`:  "is not set",
		`x: {{ mustToRawJson .Params.x }}`:            "is not set",
		`x: a: {{ .Params.secret }}`:                  "f.yaml, as rendered: document 1: line 5",
		`{{ repeat 40000000 "x" }}`:                   "more than 32 MiB",
		strings.Repeat("---\n"+object("a", ""), 2000): "2001 objects: the limit is 2000",
	} {
		opts := Options{Dir: files{"f.yaml": object("a", line)}.write(t), Getenv: files{"SECRET": "s3cret"}.getenv}
		refused(t, "{name: a, path: ., params: {secret: 'env:SECRET'}}", opts, want)
	}
}

func TestASecretIsHiddenHoweverATemplateSpellsIt(t *testing.T) {
	for line, secret := range map[string]string{
		`x: {{ quote .Params.p }}`:      `s3"cret`,
		`x: {{ toJson .Params.p }}`:     "s3&cret",
		`x: |{{ nindent 2 .Params.p }}`: "s3cret\nand more",
	} {
		opts := Options{Dir: files{"f.yaml": object("a", line)}.write(t), Getenv: files{"P": secret}.getenv}
		if _, b := one(t, "{name: a, path: ., params: {p: 'env:P'}}", opts); asJSON(b.Hidden) != asJSON([]string{secret}) {
			t.Errorf("%s hides %q", line, b.Hidden)
		}
	}
}

func TestACredentialThatNoTemplateReadsDoesNotTravel(t *testing.T) {
	env := files{"GOOGLE_CREDENTIALS": "{\n  \"private_key\": \"s3cret\"\n}\n"}
	opts := Options{Dir: files{"f.yaml": object("a", "data: {}")}.write(t), Getenv: env.getenv}
	if _, b := one(t, "{name: a, path: .}", opts); len(b.Hidden) > 0 {
		t.Errorf("the bundle has %q", b.Hidden)
	}
}

func TestARecoveryKeepsTheDigestsInForce(t *testing.T) {
	c := cluster(t, "{name: old, path: a}, {name: new, path: b}")
	inForce := []desired.Addon{{Name: "old", Digest: strings.Repeat("0a", 32)}}
	if got := Unread(c, inForce).Addons; got[0].Digest != inForce[0].Digest || !got[1].Packed() || got[0].Path != "" {
		t.Errorf("got %+v", got)
	}
}

func TestEveryFaultyAddonIsNamed(t *testing.T) {
	opts := Options{Dir: files{"empty/sub/f.yaml": "", "f.yaml": object("a", "")}.write(t)}
	const addons = `{name: ok, path: f.yaml}, {name: a, path: none}, {name: b, path: empty}, {name: c, path: f.yaml, params: {p: 'env:P'}}`
	for _, want := range []string{
		"add-on a: stat ", "empty has no .yaml", "add-on c: params.p: the variable P is not set",
	} {
		refused(t, addons, opts, want)
	}
}
