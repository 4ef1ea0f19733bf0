package addons

import (
	"encoding/json"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/bundle"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/kube"
)

func objectOf(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	if text == "" {
		return nil
	}
	objects, err := bundle.Objects([]byte("apiVersion: v1\nmetadata: {name: a}\n" + text))
	if err != nil {
		t.Fatal(err)
	}
	return objects[0]
}

func TestWhatEachReaderOfADifferenceSees(t *testing.T) {
	const variable = "kind: Pod\nspec: {containers: [{name: c, env: [{name: A, value: "
	for name, tt := range map[string]struct {
		live, next string
		helm       bool
		// The word private is in every case, and must reach just those who may see it.
		logged, revealed bool
	}{
		"a plain value":                  {"kind: ConfigMap\ndata: {a: old}", "kind: ConfigMap\ndata: {a: private}", false, true, true},
		"a Secret":                       {"kind: Secret\ndata: {a: private}", "kind: Secret\ndata: {a: new}", false, false, false},
		"a new Secret":                   {"", "kind: Secret\nstringData: {a: private}", false, false, false},
		"a variable":                     {variable + "private}]}]}", variable + "new}]}]}", false, false, true},
		"a new object's variable":        {"", variable + "private}]}]}", false, false, true},
		"beside a param from env:":       {"kind: ConfigMap\ndata: {a: private}", "kind: ConfigMap\ndata: {a: b, c: from-a-variable}", false, false, false},
		"what a chart renders":           {"kind: ConfigMap\ndata: {a: old}", "kind: ConfigMap\ndata: {a: private}", true, false, true},
		"a chart's new object":           {"", "kind: ConfigMap\ndata: {a: private}", true, false, true},
		"a release's value of two lines": {"kind: ConfigMap\ndata: {a: old}", "kind: ConfigMap\ndata: {a: \"top:\\n  first: private\\n  second: b\"}", true, false, false},
		"a text with a release's value":  {"kind: ConfigMap\ndata: {a: old}", "kind: ConfigMap\ndata: {a: private from-a-variable}", true, false, false},
	} {
		b := bundle.Bundle{Objects: []*unstructured.Unstructured{objectOf(t, tt.next)}, Hidden: []string{"from-a-variable", "first: private\nsecond: b"}}
		c := comparison{session: &session{Work: &step.Work{}}, hidden: b.Hidden}
		if tt.helm {
			c.addon.Helm = &desired.Release{}
		} else {
			markSecrets(b)
		}
		c.objects = []objectChange{{mappedObject{ref: kube.Ref{Kind: "A", Name: "a"}}, objectOf(t, tt.live), b.Objects[0]}}
		d := c.difference(false, nil)
		logged, _ := json.Marshal(d.Changes)
		revealed, _ := json.Marshal(d.Revealed)
		if len(d.Changes) == 0 || strings.Contains(string(logged), "private") != tt.logged || strings.Contains(string(revealed), "private") != tt.revealed ||
			strings.Contains(string(logged)+string(revealed), b.Hidden[0]) {
			t.Errorf("%s: the log has %s, and the terminal %s", name, logged, revealed)
		}
	}
}

func TestOldValuesAreHiddenUntilAnAddonHasItsMarks(t *testing.T) {
	ref := kube.Ref{Kind: "A", Name: "a"}
	for _, marked := range []bool{false, true} {
		c := comparison{session: &session{Work: &step.Work{}}, inv: kube.Inventory{"": {Objects: []kube.Ref{ref}, Marked: marked}}}
		c.objects = []objectChange{{mappedObject{ref: ref}, objectOf(t, "kind: ConfigMap\ndata: {a: private}"), objectOf(t, "kind: ConfigMap")}}
		if text, _ := json.Marshal(c.difference(false, nil)); strings.Contains(string(text), "private") != marked {
			t.Errorf("with marks %t: got %s", marked, text)
		}
	}
}

func TestAnObjectYieldsOnlyToControllers(t *testing.T) {
	const wanted = "kind: Deployment\nspec: {replicas: 2, paused: false, containers: [{name: a, image: a, cpu: 1}]}"
	object, live := objectOf(t, wanted), objectOf(t, wanted)
	var entries any
	if err := json.Unmarshal([]byte(`[
		{"manager": "keda", "subresource": "scale", "fieldsV1": {"f:spec": {"f:replicas": {}}}},
		{"manager": "vpa-operator", "fieldsV1": {"f:spec": {"f:containers": {"k:{\"name\":\"a\"}": {".": {}, "f:name": {}, "f:cpu": {}}}}}},
		{"manager": "kubectl-edit", "fieldsV1": {"f:spec": {"f:paused": {}}}}]`), &entries); err != nil {
		t.Fatal(err)
	}
	live.Object["metadata"].(map[string]any)["managedFields"] = entries
	yieldToControllers(object, live)
	if got, _ := json.Marshal(object.Object["spec"]); string(got) != `{"containers":[{"image":"a","name":"a"}],"paused":false}` {
		t.Errorf("got %s", got)
	}
}

func TestSomeoneElsesRevision(t *testing.T) {
	want := map[string]any{"image": "a"}
	for name, tt := range map[string]struct {
		chart           string
		have            map[string]any
		edited, consent bool
	}{
		"adds a value":         {"web 1", map[string]any{"image": "a", "mine": true}, false, false},
		"changes one":          {"web 1", map[string]any{"image": "b"}, true, false},
		"drops one":            {"web 1", nil, true, false},
		"changes and adds one": {"web 1", map[string]any{"image": "b", "mine": true}, true, true},
		"has another chart":    {"web 2", want, true, true},
	} {
		var c comparison
		c.judgeRevision(events.ForeignRelease{Chart: tt.chart}, "web 1", tt.have, want)
		if (c.revision != nil) != tt.edited || (c.needsConsent != nil) != tt.consent {
			t.Errorf("one that %s: got %v and %v", name, c.revision, c.needsConsent)
		}
	}
}
