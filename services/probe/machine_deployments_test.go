package probe

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"reflect"
	"testing"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/pki"
)

// apiWith answers a call by the last part of its path. An empty answer is a fault of the server's.
func apiWith(t *testing.T, answers map[string]string) *kube.Client {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch answer, found := answers[path.Base(r.URL.Path)]; {
		case !found:
			http.NotFound(w, r)
		case answer == "":
			w.WriteHeader(http.StatusInternalServerError)
		default:
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, answer)
		}
	}))
	t.Cleanup(server.Close)
	typed, errTyped := kubernetes.NewForConfig(&rest.Config{Host: server.URL})
	untyped, err := dynamic.NewForConfig(&rest.Config{Host: server.URL})
	if err := cmp.Or(errTyped, err); err != nil {
		t.Fatal(err)
	}
	return &kube.Client{Interface: typed, Dynamic: untyped}
}

func TestAMachineDeploymentIsJudgedByItsNodes(t *testing.T) {
	machine := func(set, node, more string) string {
		return fmt.Sprintf(`{"metadata": {"labels": {"set": %q}%s}, "status": {"nodeRef": {"name": %q}}}`, set, more, node)
	}
	node := func(name, version, ready string) string {
		return fmt.Sprintf(`{"metadata": {"name": %q}, "status": {"nodeInfo": {"kubeletVersion": %q}, "conditions": [{"type": "Ready", "status": %q}]}}`, name, version, ready)
	}
	const list = `{"apiVersion": "cluster.k8s.io/v1alpha1", "kind": "%sList", "items": [%s]}`
	// The status of the first says that it is done.
	api := apiWith(t, map[string]string{
		"machinedeployments": fmt.Sprintf(list, "MachineDeployment", `
			{"metadata": {"name": "a", "generation": 2}, "status": {"observedGeneration": 2, "replicas": 2, "updatedReplicas": 2, "availableReplicas": 2},
			 "spec": {"replicas": 2, "selector": {"matchLabels": {"set": "a"}}, "template": {"spec": {"versions": {"kubelet": "1.34.3"}}}}},
			{"metadata": {"name": "b", "generation": 1}, "spec": {"paused": true}}`),
		"machines": fmt.Sprintf(list, "Machine", machine("a", "old", `, "deletionTimestamp": "2026-01-01T00:00:00Z"`)+","+
			machine("a", "new", "")+","+machine("a", "sick", "")+","+machine("other", "new", "")),
		"nodes": `{"items": [` + node("old", "v1.33.4", "True") + "," + node("new", "v1.34.3", "True") + "," + node("sick", "v1.34.3", "False") + `]}`,
	})
	got, err := machineController(t.Context(), api)
	want := []events.MachineDeployment{{
		Name: "a", Kubelet: kube.ParseVersion("1.34.3"), Oldest: kube.ParseVersion("1.33.4"), Replicas: 2, Observed: true,
		Machines: 3, Updated: 2, Available: 2, Current: 1, Nodes: []string{"old", "new", "sick"}, NotReady: []string{"sick"},
	}, {Name: "b", Replicas: 1, Held: true}}
	if err != nil || !reflect.DeepEqual(got.All(), want) || got.All()[0].Settled() {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestOnlyAnAPIWithoutTheKindHasNoMachineController(t *testing.T) {
	if got, err := machineController(t.Context(), apiWith(t, nil)); got != nil || err != nil {
		t.Errorf("without the kind: %+v, %v", got, err)
	}
	if _, err := machineController(t.Context(), apiWith(t, map[string]string{"machinedeployments": ""})); err == nil {
		t.Error("a fault was taken for an answer")
	}
}

func TestOtherClustersAreNotAskedAboutKubeOne(t *testing.T) {
	failing := apiAccess{client: apiWith(t, map[string]string{"machinedeployments": ""})}
	if err := new(round).findKubeOnesWork(t.Context(), failing, &events.ClusterObserved{}); err != nil {
		t.Error(err)
	}
	if new(round).findKubeOnesWork(t.Context(), failing, &events.ClusterObserved{Inherited: []events.Inherited{{}}}) == nil {
		t.Error("a cluster with KubeOne's add-ons was not asked")
	}
}

func TestKubeOnesServiceCertificatesAreDated(t *testing.T) {
	own, _, errOwn := cert.GenerateSelfSignedCertKey("own", nil, nil) // with its CA after it
	other, _, err := cert.GenerateSelfSignedCertKey("other", nil, nil)
	if err := cmp.Or(errOwn, err); err != nil {
		t.Fatal(err)
	}
	secret := func(label, key string, chain []byte) string {
		return fmt.Sprintf(`{"metadata": {"labels": {%q: "some"}}, "data": {%q: %q}}`, label, key, base64.StdEncoding.EncodeToString(chain))
	}
	got, err := serviceCertificates(t.Context(), apiWith(t, map[string]string{
		"machinecontroller-webhook-serving-cert":        secret(kube.KubeOneAddon, "cert.pem", own),
		"metrics-server-serving-cert":                   secret("another-tool", "cert.pem", other),
		"operating-system-manager-webhook-serving-cert": secret(kube.KubeOneAddon, "tls.crt", other),
	}), own)
	want := []events.ServiceCertificate{
		{Secret: "machinecontroller-webhook-serving-cert", Expires: pki.Certificates(own)[0].NotAfter},
		{Secret: "operating-system-manager-webhook-serving-cert", Expires: pki.Certificates(other)[0].NotAfter, Untrusted: true},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}
