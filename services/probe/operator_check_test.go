package probe

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/internal/kube"
)

// serving returns a client of an API that has these documents, by path.
func serving(t *testing.T, documents map[string]string) *kube.Client {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		document, ok := documents[r.URL.Path]
		if !ok {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, document) // the client reports a short answer
	}))
	t.Cleanup(server.Close)
	config := &rest.Config{Host: server.URL, QPS: -1}
	return &kube.Client{Interface: kubernetes.NewForConfigOrDie(config), Dynamic: dynamic.NewForConfigOrDie(config)}
}

func TestOperatorCheck(t *testing.T) {
	api := serving(t, map[string]string{
		"/api/v1":          `{"resources": [{"name": "nodes", "kind": "Node"}]}`,
		"/api/v1/nodes/w1": `{"kind": "Node", "status": {"conditions": [{"type": "DiskPressure", "status": "False"}, {"type": "Ready", "status": "True"}]}}`,

		"/apis/rook.test/v1":                            `{"resources": [{"name": "cephs/status", "kind": "Ceph"}, {"name": "cephs", "kind": "Ceph"}]}`,
		"/apis/rook.test/v1/namespaces/rook/cephs/main": `{"kind": "Ceph", "status": {"health": "WARN", "bytes": 12000000}}`,
	})
	node := desired.Object{APIVersion: "v1", Kind: "node", Name: "w1"}
	ceph := desired.Object{APIVersion: "rook.test/v1", Kind: "Ceph", Namespace: "rook", Name: "main"}

	for name, tt := range map[string]struct {
		check desired.Check
		saw   string
	}{
		"a true condition":  {desired.Check{Object: node, Condition: "Ready"}, ""},
		"a false condition": {desired.Check{Object: node, Condition: "DiskPressure"}, "condition DiskPressure of node w1 is False, and must be True"},
		"no such condition": {desired.Check{Object: node, Condition: "Synced"}, "is not set"},
		"no conditions":     {desired.Check{Object: ceph, Condition: "Ready"}, "is not set"},
		"a number":          {desired.Check{Object: ceph, Path: "{.status.bytes}", Equals: "12000000"}, ""},
		"another value":     {desired.Check{Object: ceph, Path: "{.status.health}", Equals: "OK"}, "of Ceph main is WARN, and must be OK"},
		"no such field":     {desired.Check{Object: ceph, Path: "{.spec.health}", Equals: "OK"}, "is not set"},
		"no such object":    {desired.Check{Object: desired.Object{APIVersion: "v1", Kind: "Node", Name: "w2"}, Condition: "Ready"}, "could not find"},
		"no such kind":      {desired.Check{Object: desired.Object{APIVersion: "v1", Kind: "Ceph"}}, "v1 has no kind Ceph"},
		"no such group":     {desired.Check{Object: desired.Object{APIVersion: "rook.test/v2"}}, "looking up rook.test/v2"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := check(operatorCheck(t.Context(), api, tt.check)); got.OK != (tt.saw == "") || !strings.Contains(got.Saw, tt.saw) {
				t.Errorf("got %+v, want %q", got, tt.saw)
			}
		})
	}
}
