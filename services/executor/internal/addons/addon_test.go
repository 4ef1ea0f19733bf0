package addons

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"

	chartcommon "helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/release/common"
	release "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage"
	"helm.sh/helm/v4/pkg/storage/driver"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/discovery"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/bundle"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/remote"
)

const (
	namespace  = "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}"
	definition = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com}, spec: {group: example.com, names: {kind: Widget}}}"
	widget     = "{apiVersion: example.com/v1, kind: Widget, metadata: {namespace: shop, name: w}}"
	operator   = "{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: ops, name: d}, spec: {replicas: 1}}"
)

func parse(t *testing.T, documents ...string) (objects []*unstructured.Unstructured, refs []kube.Ref) {
	t.Helper()
	objects, err := bundle.Objects([]byte(strings.Join(documents, "\n---\n")))
	if err != nil {
		t.Fatal(err)
	}
	for _, o := range objects {
		refs = append(refs, kube.Ref{Group: o.GroupVersionKind().Group, Kind: o.GetKind(), Namespace: o.GetNamespace(), Name: o.GetName()})
	}
	return objects, refs
}

func TestWhatOthersNeedComesFirstAndGoesLast(t *testing.T) {
	objects, refs := parse(t, widget, definition, operator, namespace)
	first, rest := splitNamespacesAndCRDs(objects)
	var kinds []string
	for _, object := range append(first, rest...) {
		kinds = append(kinds, object.GetKind())
	}
	if got, want := fmt.Sprint(kinds), "[CustomResourceDefinition Namespace Widget Deployment]"; got != want {
		t.Errorf("applied as %s, want %s", got, want)
	}
	want := "[[Widget shop/w] [Deployment ops/d] [Namespace shop CustomResourceDefinition widgets.example.com]]"
	if got := fmt.Sprint(stages(refs)); got != want {
		t.Errorf("deleted as %s, want %s", got, want)
	}
}

func TestWhatOtherAddonsNeedIsSpared(t *testing.T) {
	for _, tt := range []struct{ object, held, want string }{
		{widget, operator, ""},
		{namespace, operator, ""},
		{definition, operator, ""},
		{widget, widget, "an add-on still has Widget shop/w"},
		{namespace, widget, "an add-on still has Widget shop/w"},
		{definition, widget, "an add-on still has Widget shop/w"},
		{strings.Replace(namespace, "shop", "kube-system", 1), operator, "it is the cluster's own"},
	} {
		objects, refs := parse(t, tt.object, tt.held)
		if got := reasonNeeded(refs[0], objects[0], refs[1:]); got != tt.want {
			t.Errorf("%s beside %s: got %q, want %q", refs[0], refs[1], got, tt.want)
		}
	}
}

func TestAnObjectMadeAnewIsNotPawls(t *testing.T) {
	objects, _ := parse(t, widget)
	for manager, want := range map[string]bool{fieldManager: true, "kubectl-create": false} {
		if objects[0].SetManagedFields([]metav1.ManagedFieldsEntry{{Manager: manager}}); appliedByPawl(objects[0]) != want {
			t.Errorf("one of %s: want %v", manager, want)
		}
	}
}

func TestReadiness(t *testing.T) {
	job := func(status string) string {
		return "{apiVersion: batch/v1, kind: Job, metadata: {name: j}, status: {startTime: '2026-01-01T00:00:00Z', " + status + "}}"
	}
	for document, want := range map[string]string{
		widget:           "ready",
		definition:       "CustomResourceDefinition widgets.example.com (",
		operator:         "Deployment ops/d (Replicas: 0/1)",
		job("active: 1"): "Job j (",
		job("conditions: [{type: Failed, status: 'True'}]"):                                           "Job j has failed",
		job("conditions: [{type: Complete, status: 'True'}], completionTime: '2026-01-01T00:01:00Z'"): "ready",
	} {
		objects, refs := parse(t, document)
		got, err := awaitedForReady(refs[0], objects[0])
		if err != nil {
			got = err.Error()
		} else if got == "" {
			got = "ready"
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %q, want %q", document, got, want)
		}
	}
}

func TestAnInterruptedReleaseIsRecovered(t *testing.T) {
	for history, want := range map[string]string{
		"":                           "install",
		"pending-install":            "install after failed",
		"failed":                     "install after failed",
		"superseded uninstalled":     "install after uninstalled",
		"superseded deployed":        "upgrade after deployed",
		"deployed pending-upgrade":   "upgrade after failed",
		"superseded pending-upgrade": "upgrade after failed",
		"deployed pending-rollback":  "upgrade after failed",
		"superseded uninstalling":    "upgrade after failed",
	} {
		store := storage.Init(driver.NewMemory())
		for i, status := range strings.Fields(history) {
			if err := store.Create(&release.Release{Name: "r", Version: i + 1, Info: &release.Info{Status: common.Status(status)}}); err != nil {
				t.Fatal(err)
			}
		}
		last, err := recoverRelease(store, "r", func(string) {})
		got := "upgrade"
		if last == nil {
			got = "install"
		}
		if stored, err := store.Last("r"); err == nil {
			got += " after " + stored.(*release.Release).Info.Status.String()
		}
		if got != want || err != nil {
			t.Errorf("%q: got %s, %v, want %s", history, got, err, want)
		}
	}
}

func TestAReleaseRunsOnlyItsOwnChartAndValues(t *testing.T) {
	load := func(version, template string) *chart.Chart {
		c, err := loadChart(map[string][]byte{"Chart.yaml": []byte("{apiVersion: v2, name: web, version: " + version + "}"), "templates/a.yaml": []byte(template)})
		if err != nil {
			t.Fatal(err)
		}
		return c
	}
	values := map[string]any{"replicas": 2.0}
	r := &release.Release{Chart: load("1.0.0", "a"), Config: values, Info: &release.Info{Status: common.StatusDeployed}}
	if !isDeployedAs(r, load("1.0.0", "a"), map[string]any{"replicas": 2.0}) {
		t.Error("it does not run its own")
	}
	if isDeployedAs(r, load("1.0.1", "a"), values) || isDeployedAs(r, load("1.0.0", "b"), values) || isDeployedAs(r, r.Chart, nil) {
		t.Error("it runs another version, template or values")
	}
	defaults, files := load("1.0.0", "a"), load("1.0.0", "a")
	defaults.Values, files.Files = values, []*chartcommon.File{{Name: "web.conf"}}
	if isDeployedAs(r, defaults, values) || isDeployedAs(r, files, values) {
		t.Error("it runs a chart with other defaults or files")
	}
	if r.Info.Status = common.StatusFailed; isDeployedAs(r, r.Chart, values) {
		t.Error("a failed release runs")
	}
}

func TestHelmFaults(t *testing.T) {
	refused := errors.New("server-side apply failed for object a/b /v1, Kind=Secret: bad value 1234\nand 5678")
	if got := remote.Fault(helmFault(refused)); got.Kind != events.Permanent || !strings.HasSuffix(got.Message, "a/b /v1, Kind=Secret: the API refused it") {
		t.Errorf("a refused Secret is %#v", got)
	}
	if got := remote.Fault(helmFault(fmt.Errorf("unreachable: %w", &url.Error{Op: "Get", Err: errors.New("EOF")}))); got.Kind != events.Transient {
		t.Errorf("a lost connection is %#v", got)
	}
}

func TestNothingHiddenIsSaid(t *testing.T) {
	_, w := installation(t)
	var lastMessage string
	w.Addon, w.Say = "a", func(message string) { lastMessage = message }
	err := withSession(t.Context(), w, []string{"s3cret", `s3cret"2`}, func(_ context.Context, s *session) error {
		s.Say("czNjcmV0 is s3cret")
		return invalidAddon(fmt.Errorf("invalid value %q", `s3cret"2`))
	})
	if lastMessage != "[redacted] is [redacted]" || fmt.Sprint(err) != `add-on a: invalid value "[redacted]"` {
		t.Errorf("it said %q, and failed with %v", lastMessage, err)
	}
}

func TestARunThatLosesTheHostsNoticesAndFallsSilent(t *testing.T) {
	_, w := installation(t)
	plane, err := w.OpenPlane(t.Context(), w.Via)
	if err != nil {
		t.Fatal(err)
	}
	defer plane.API.Close()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	library := discovery.NewDiscoveryClientForConfigOrDie(plane.API.Config(ctx))
	if _, err := library.ServerVersion(); err != nil {
		t.Fatal(err)
	}

	w.Owner.Run = "displaced"
	err = watchOwner(ctx, w, plane)
	if fault, ok := errors.AsType[*events.Fault](err); !ok || fault.Kind != events.NotOwner {
		t.Errorf("got %v, want the loss of the lock", err)
	}
	stop()
	if _, err := library.ServerVersion(); !errors.Is(err, context.Canceled) {
		t.Errorf("a call that takes no context ended with %v", err)
	}
}
