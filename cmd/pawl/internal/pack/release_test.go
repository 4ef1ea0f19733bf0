package pack

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/registry"
)

var shop = files{
	"shop/Chart.yaml":         "apiVersion: v2\nname: shop\nversion: 1.2.3\n",
	"shop/values.yaml":        "replicas: 1\n",
	"shop/values.schema.json": `{"properties": {"replicas": {"type": "integer"}, "pin": {"pattern": "^[0-9]+$"}}}`,
	"shop/templates/a.yaml":   object("a", ""),
	"first.yaml":              "\ufeff---\r\ndb: {user: one, port: 1, password: s3cret}\r\nlist: [1, 2]\r\n",
	"second.yaml":             "db: {user: two}\nlist: [3]",
	"alias.yaml":              "password: *s3cret",
	"list.yaml":               "[s3cret]",
	"needy/Chart.yaml":        "apiVersion: v2\nname: needy\nversion: 1.0.0\ndependencies: [{name: shop, version: 1.2.3}]\n",
}

func TestValuesAreMergedAndLeftOutOfTheLog(t *testing.T) {
	const addon = "{name: a, helm: {chart: shop, valuesFiles: [first.yaml, second.yaml], values: {db: {port: 3}, replicas: null}}}"
	a, b := one(t, addon, Options{Dir: shop.write(t)})
	if got := asJSON(a); got != `{"name":"a","helm":{"namespace":"default"},"digest":"`+a.Digest+`","fingerprint":"`+a.Fingerprint+`"}` {
		t.Errorf("the log would have %s", got)
	}
	if got := asJSON([]any{b.Values, b.Hidden}); got != `[{"db":{"password":"s3cret","port":3,"user":"two"},"list":[3],"replicas":null},["s3cret"]]` {
		t.Errorf("got %s", got)
	}
	if len(b.Chart) != 4 || string(b.Chart["templates/a.yaml"]) != object("a", "") {
		t.Errorf("the chart is %q", b.Chart)
	}
	if again, _ := one(t, addon, Options{Dir: shop.write(t)}); again.Digest != a.Digest {
		t.Error("another checkout has another digest")
	}
}

func TestUnfitCharts(t *testing.T) {
	for helm, want := range map[string]string{
		"chart: bitnami/shop":                      "set repo to its URL",
		"chart: shop, version: 2.0.0":              "it has version 1.2.3",
		"chart: needy":                             "run helm dependency build",
		"chart: shop, values: {replicas: many}":    "do not fit the chart's schema",
		"chart: shop, values: {pin: it's\\s3cret}": "[redacted]' does not match",
		"chart: shop, valuesFiles: [absent.yaml]":  "absent.yaml",
		"chart: shop, valuesFiles: [alias.yaml]":   "alias.yaml: document 1: an alias has no anchor",
		"chart: shop, valuesFiles: [list.yaml]":    "list.yaml: values must be a set of keys",
	} {
		refused(t, "{name: a, helm: {"+helm+"}}", Options{Dir: shop.write(t)}, want)
	}
}

func archive(t *testing.T) string {
	t.Helper()
	c, err := loader.Load(filepath.Join(shop.write(t), "shop"))
	if err != nil {
		t.Fatal(err)
	}
	path, err := chartutil.Save(c, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func digestOf(text string) string { return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(text))) }

// serve answers just the login given, which may be none.
func serve(t *testing.T, login string, content files) *httptest.Server {
	t.Helper()
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, found := content[r.URL.Path]
		switch user, password, _ := r.BasicAuth(); {
		case strings.Trim(user+":"+password, ":") != login:
			w.Header().Set("WWW-Authenticate", `Basic realm="charts"`)
			w.WriteHeader(http.StatusUnauthorized)
		case !found:
			http.NotFound(w, r)
		default:
			w.Header().Set("Content-Type", "application/vnd.oci.image.manifest.v1+json")
			w.Header().Set("Content-Length", strconv.Itoa(len(body)))
			w.Header().Set("Docker-Content-Digest", digestOf(body))
			_, _ = io.WriteString(w, body) // the client may have left
		}
	}))
	t.Cleanup(server.Close)
	return server
}

func TestRemoteCharts(t *testing.T) {
	for _, name := range []string{"HOME", "HELM_CONFIG_HOME", "DOCKER_CONFIG"} {
		t.Setenv(name, t.TempDir())
	}
	chart, config := archive(t), `{"apiVersion":"v2","name":"shop","version":"1.2.3"}`
	manifest := fmt.Sprintf(`{"schemaVersion":2,"config":{"mediaType":%q,"digest":%q,"size":%d},"layers":[{"mediaType":%q,"digest":%q,"size":%d}]}`,
		registry.ConfigMediaType, digestOf(config), len(config), registry.ChartLayerMediaType, digestOf(chart), len(chart))
	public := serve(t, "", files{"/shop.tgz": chart})
	private := serve(t, "ops:s3cret", files{
		"/charts/index.yaml": fmt.Sprintf(`entries:
  shop: [{version: 2.0.0, urls: [shop.tgz], digest: ff}, {version: 1.2.3, urls: [shop.tgz], digest: %q}]
  elsewhere: [{version: 1.2.3, urls: [%q]}]`, digestOf(chart), public.URL+"/shop.tgz"),
		"/charts/shop.tgz":                         chart,
		"/v2/shop/manifests/1.2.3":                 manifest,
		"/v2/shop/manifests/" + digestOf(manifest): manifest,
		"/v2/shop/blobs/" + digestOf(config):       config,
		"/v2/shop/blobs/" + digestOf(chart):        chart,
	})
	addon := func(helm string) string {
		expand := strings.NewReplacer("https://host", private.URL, "oci://host", "oci://"+private.Listener.Addr().String())
		return "{name: a, helm: {login: LOGIN, insecure: true, " + expand.Replace(helm) + "}}"
	}
	opts := Options{Dir: files{"shop.tgz": chart}.write(t), Getenv: files{"LOGIN": "ops:s3cret"}.getenv, CacheDir: t.TempDir()}
	offline := opts
	offline.Offline = true

	const listed = "repo: 'https://host/charts', chart: shop, version: v1.2.3"
	c := cluster(t, addon(listed))
	if packed, err := Addons(t.Context(), c, offline); packed != nil || err != nil || c.Addons[0].Packed() {
		t.Errorf("offline, it made %d bundles, and %v", len(packed), err)
	}
	local, _ := one(t, "{name: a, helm: {chart: shop.tgz}}", opts)
	for _, helm := range []string{
		listed,
		"repo: 'https://host/charts', chart: elsewhere, version: 1.2.3",
		"chart: 'https://host/charts/shop.tgz'",
		"chart: 'oci://host/shop', version: 1.2.3",
		"repo: 'oci://host', chart: shop, version: 1.2.3",
	} {
		if a, _ := one(t, addon(helm), opts); a.Digest != local.Digest {
			t.Errorf("%s is not the chart that was served", helm)
		}
	}
	for helm, want := range map[string]string{
		"repo: 'https://host/charts', chart: shop, version: 2.0.0": "does not have the digest",
		"repo: 'https://host/charts', chart: shop, version: 3.0.0": "has no version 3.0.0",
		"repo: 'https://host/charts', chart: shoe, version: 1.2.3": "has no such chart",
		"repo: 'https://host', chart: shop, version: 1.2.3":        "index.yaml answers 404",
		"chart: 'https://host/charts/index.yaml'":                  "is no chart",
	} {
		refused(t, addon(helm), opts, want)
	}
	refused(t, addon(listed), Options{Dir: t.TempDir()}, "the variable LOGIN is not set")
	refused(t, "{name: a, helm: {chart: '"+public.URL+"/shop.tgz'}}", opts, "certificate")

	private.Close()
	for _, opts := range []Options{opts, offline} {
		if a, _ := one(t, addon(listed), opts); a.Digest != local.Digest {
			t.Error("the cache has another chart")
		}
	}
}
