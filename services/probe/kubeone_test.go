package probe

import (
	"cmp"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/events/fitness"
	"github.com/pawl/pawl/services/internal/kube"
)

func TestKubeOnesAddonsAreNamedWithTheirVersions(t *testing.T) {
	const canal = `{"metadata": {"labels": {"kubeone.io/addon": "cni-canal"}}, "spec": {"template": {"spec": {"containers": `
	items := map[string]string{
		"daemonsets":  canal + `[{"image": "r.example.com:5000/calico/node:v3.1@sha256:0123"}, {"image": "flannel:v0.2"}]}}}}`,
		"deployments": canal + `[{"image": "calico/controllers:v3.1"}, {"image": "flannel:v0.2"}]}}}}`,
		"cronjobs": `{"metadata": {"labels": {"kubeone.io/addon": "backups"}},
			"spec": {"jobTemplate": {"spec": {"template": {"spec": {"containers": [{"image": "saver:1"}]}}}}}}`,
		"secrets": `{"metadata": {"labels": {"name": "ingress"}}}`,
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		kind := path.Base(r.URL.Path)
		if kind == "secrets" && !strings.Contains(r.Header.Get("Accept"), "PartialObjectMetadataList") {
			t.Error("whole Secrets were asked for")
		}
		_, _ = io.WriteString(w, `{"items": [`+items[kind]+`]}`)
	}))
	defer server.Close()
	client, unopened := kubernetes.NewForConfig(&rest.Config{Host: server.URL})
	found, err := kubeOneAddons(t.Context(), &kube.Client{Interface: client})
	if err := cmp.Or(unopened, err); err != nil {
		t.Fatal(err)
	}

	const unkept = ": it runs on, and is yours to upgrade unless you list it under addons"
	want := []string{
		"KubeOne installed backups (saver:1)" + unkept,
		"KubeOne installed cni-canal (controllers:v3.1, flannel:v0.2, node:v3.1)" + unkept,
		"KubeOne installed ingress" + unkept,
	}
	if got := fitness.UnkeptAddons(&events.ClusterObserved{}, found, &desired.Cluster{}, nil); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
