package addons

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/bundle"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/remote"
)

// secretAnnotation is on each object into which a secret was rendered, so that its old values stay hidden when it next changes.
const secretAnnotation = "pawl/holds-secret"

func markSecrets(b bundle.Bundle) {
	hider := bundle.Hider(b.Hidden)
	for _, object := range b.Objects {
		if slices.ContainsFunc(bundle.Texts(object.Object), func(text string) bool { return hider.Replace(text) != text }) {
			_ = annotate(object, secretAnnotation, "true") // the step reports annotations that are no set of keys
		}
	}
}

// difference words a comparison. err is why it is not whole, if it is not.
func (c *comparison) difference(pruned bool, err error) events.Difference {
	d, hider := events.Difference{Of: events.AddonPrefix + c.Addon, Changes: c.revision, Revealed: c.revision}, bundle.Hider(c.hidden)
	var kept []kube.Ref
	for _, o := range c.objects {
		if kept = append(kept, o.ref); o.next != nil {
			loggable, revealed := c.changesOf(o, hider)
			d.Changes, d.Revealed = append(slices.Clip(d.Changes), loggable...), append(slices.Clip(d.Revealed), revealed...)
		}
	}
	d.Edited = c.inForce && len(d.Changes) > 0
	if err = cmp.Or(err, c.refused); err != nil {
		d.Unknown = remote.Line(hider.Replace(err.Error()))
		return d
	}
	// Helm deletes what a chart no longer has. Any other object stays until it is pruned.
	var dropped []kube.Ref
	if held := c.inv[c.Addon]; c.addon.Helm != nil && !c.inForce {
		dropped = held.Released
	} else if c.addon.Helm == nil && pruned {
		dropped = slices.Concat(held.Objects, held.Orphans)
	}
	gone := removals(slices.DeleteFunc(slices.Clone(dropped), func(ref kube.Ref) bool { return slices.Contains(kept, ref) }))
	d.Changes, d.Revealed = append(slices.Clip(d.Changes), gone...), append(slices.Clip(d.Revealed), gone...)
	return d
}

func removals(refs []kube.Ref) (changes []desired.Change) {
	for _, ref := range refs {
		changes = append(changes, desired.Change{Path: ref.String(), From: "unless it holds data"})
	}
	return changes
}

// changesOf returns an object's changes as a log may have them, and as the operator may see them.
func (c *comparison) changesOf(o objectChange, hider *strings.Replacer) (loggable, revealed []desired.Change) {
	live, next := concealLines(o.live, hider), concealLines(o.next, hider)
	compare := func(conceal func(string) string) (changes []desired.Change) {
		if live == nil {
			changes = []desired.Change{desired.TextChange(o.ref.String(), "", asYAML(asShown(next, conceal)))}
		} else {
			changes = desired.Compare("", asShown(live, conceal), asShown(next, conceal))
		}
		for i := range changes {
			if change := &changes[i]; o.live != nil {
				change.Path = o.ref.String() + " " + hider.Replace(change.Path)
			}
		}
		return changes
	}
	loggable, revealed = compare(desired.Hide), compare(nil)
	rendered := o.next.GetAnnotations()[secretAnnotation] != "" || o.live != nil && o.live.GetAnnotations()[secretAnnotation] != ""
	// Where objects were applied with no such marks, any old value may be a secret that the manifest no longer has.
	unmarked := c.addon.Helm == nil && c.inv[c.Addon].Objects != nil && !c.inv[c.Addon].Marked && !c.inForce
	for i, change := range revealed {
		switch {
		case bundle.IsSecret(o.next):
			revealed[i] = desired.Change{Path: change.Path, From: veil(change.From), To: veil(change.To)}
			loggable[i] = revealed[i]
		case rendered, unmarked && change.From != "":
			loggable[i], revealed[i] = change.Hidden(), change.Hidden()
		case c.addon.Helm != nil:
			loggable[i] = change.Hidden()
		}
	}
	return desired.Mask(loggable), desired.Mask(revealed)
}

// concealLines returns a copy of an object, with a digest for each line that holds a hidden text.
func concealLines(object *unstructured.Unstructured, hider *strings.Replacer) *unstructured.Unstructured {
	if object == nil || bundle.IsSecret(object) {
		return object
	}
	object = object.DeepCopy()
	bundle.RewriteTexts(object.Object, func(text string) string {
		lines := strings.Split(text, "\n")
		for i, line := range lines {
			if hider.Replace(line) != line {
				lines[i] = desired.Hide(line)
			}
		}
		return strings.Join(lines, "\n")
	})
	return object
}

func veil(value string) string {
	if value == "" {
		return ""
	}
	return "(secret)"
}

// asShown returns an object without what the API and pawl keep in it for themselves. If conceal is set, it takes each variable's value.
func asShown(object *unstructured.Unstructured, conceal func(string) string) json.RawMessage {
	shown := object.DeepCopy()
	delete(shown.Object, "status")
	for _, field := range []string{"managedFields", "resourceVersion", "generation"} {
		unstructured.RemoveNestedField(shown.Object, "metadata", field)
	}
	annotations := shown.GetAnnotations()
	for _, key := range []string{annotation, createdAnnotation, secretAnnotation, corev1.LastAppliedConfigAnnotation} {
		delete(annotations, key)
	}
	if shown.SetAnnotations(annotations); len(annotations) == 0 {
		shown.SetAnnotations(nil)
	}
	if conceal != nil {
		concealVariables(shown.Object, conceal)
	}
	text, _ := json.Marshal(shown.Object) // it was decoded from JSON
	return text
}

func concealVariables(value any, conceal func(string) string) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			concealVariables(item, conceal)
		}
	case map[string]any:
		variables, _ := value["env"].([]any)
		for _, item := range variables {
			if variable, ok := item.(map[string]any); ok && variable["value"] != nil {
				variable["value"] = conceal(fmt.Sprint(variable["value"]))
			}
		}
		for _, item := range value {
			concealVariables(item, conceal)
		}
	}
}

func asYAML(object json.RawMessage) string {
	text, _ := yaml.JSONToYAML(object) // it is JSON
	return string(text)
}
