package addons

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/scripted"
	"github.com/pawl/pawl/services/internal/ssh"
)

const (
	token      = "the-clouds-token"
	secret     = `{"apiVersion":"v1","kind":"Secret","metadata":{"namespace":"kube-system","name":"ccm"},"stringData":{"token":"` + token + `"}}`
	deployment = `{"apiVersion":"apps/v1","kind":"Deployment","metadata":{"namespace":"kube-system","name":"ccm"}}`
)

// installation returns a cluster with an older controller, and the step that installs these documents.
func installation(t *testing.T, documents ...string) (*scripted.Cluster, *step.Work) {
	t.Helper()
	c := scripted.New(t)
	c.Store("pawl-settings", "record.json", `{"digests":{"cloud-controller":"old","kubelet":"kept"}}`)
	w := &step.Work{
		Manifest: &desired.Cluster{},
		Owner:    step.Owner{Store: "s1", Run: "r1"},
		Pool:     ssh.NewPool(ssh.Options{Home: t.TempDir()}),
		Say:      func(message string) { t.Log(message) },
		CloudController: func(context.Context) (raw []json.RawMessage, _ error) {
			for _, document := range documents {
				raw = append(raw, json.RawMessage(document))
			}
			return raw, nil
		},
	}
	t.Cleanup(func() { w.Pool.Close() })
	w.Via = c.AddNode("cp1", events.ControlPlane, w.Owner.Token()).Target(events.ControlPlane)
	w.Settings = events.Settings{events.PartCloudController: "new"}
	return c, w
}

func recorded(t *testing.T, w *step.Work) string {
	t.Helper()
	var record kube.Record
	plane, err := w.OpenPlane(t.Context(), w.Via)
	if err == nil {
		defer plane.API.Close()
		record, err = plane.API.Record(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprint(record.Digests, record.CloudController)
}

func TestTheControllerIsAppliedInOrderAndRecorded(t *testing.T) {
	c, w := installation(t, secret, deployment)
	if err := InstallController(t.Context(), w); err != nil {
		t.Fatal(err)
	}
	if want := []string{"/api/v1/namespaces/kube-system/secrets/ccm", "/apis/apps/v1/namespaces/kube-system/deployments/ccm"}; !slices.Equal(c.Applied(), want) {
		t.Errorf("it applied %q", c.Applied())
	}
	if got, want := recorded(t, w), "map[cloud-controller:new kubelet:kept] [{deployments kube-system ccm}]"; got != want {
		t.Errorf("it recorded %s, want %s", got, want)
	}
}

func TestNoControllerIsInstalledOverANodeThatItCannotFind(t *testing.T) {
	c, w := installation(t, deployment)
	c.Store("pawl-settings", "record.json", `{}`)
	for _, name := range []string{"listed", "pruned", "stray"} {
		c.AddNode(name, events.Worker, w.Owner.Token())
	}
	c.EditNode("cp1", func(node *corev1.Node) { node.Spec.ProviderID = "hcloud://1" })
	w.ProviderIDs = map[string]string{"cp1": "hcloud://9", "listed": "hcloud://2", "pruned": ""}
	if err := InstallController(t.Context(), w); err == nil || !strings.HasSuffix(err.Error(), "no provider ID: stray") || len(c.Applied()) > 0 {
		t.Fatalf("got %v, and it applied %q", err, c.Applied())
	}

	w.ProviderIDs["stray"] = "pawl://stray"
	if err := InstallController(t.Context(), w); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{"cp1": "hcloud://1", "listed": "hcloud://2", "pruned": "", "stray": "pawl://stray"} {
		if got := c.Node(name).Spec.ProviderID; got != want {
			t.Errorf("%s has the provider ID %q, want %q", name, got, want)
		}
	}
}

func TestAControllerThatIsHalfAppliedHasNeitherDigest(t *testing.T) {
	c, w := installation(t, secret, deployment)
	c.Refuse("Deployment")
	if err := InstallController(t.Context(), w); err == nil || !strings.Contains(err.Error(), "a webhook refuses") {
		t.Errorf("got %v, want the API's reason", err)
	}
	if got, want := recorded(t, w), "map[cloud-controller:unfinished kubelet:kept] []"; got != want {
		t.Errorf("it recorded %s, want %s", got, want)
	}
}

func TestNoErrorQuotesTheControllersCredentials(t *testing.T) {
	for document, want := range map[string]string{
		secret:                      "Secret ccm could not be created: the API answered 400",
		`{"token":"` + token + `"}`: "not a Kubernetes object",
	} {
		c, w := installation(t, document)
		c.Refuse("Secret")
		if err := InstallController(t.Context(), w); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), token) {
			t.Errorf("got %v, want %q and no token", err, want)
		}
	}
}
