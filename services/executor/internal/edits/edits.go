// Package edits carries an operator's changes to a file or an object over to the
// version of it that kubeadm is about to write.
//
// It is a three-way merge. A value is an edit if kubeadm, asked what it would have
// written, did not write it. So nothing here knows kubeadm's defaults, and what
// changes from one version of kubeadm to the next is never taken for an edit.
package edits

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/yaml"
)

// Versions holds the versions of one document, in YAML or JSON.
type Versions struct {
	// Live is what is there now.
	Live []byte
	// Unedited is each version that kubeadm may have written there.
	Unedited [][]byte
	// Next is what kubeadm is about to write.
	Next []byte
}

// Rules are the exceptions to the merge. They name a value by its path, such as
// evictionHard.memory.available. Within a container the path starts afresh, and
// has flags as they are typed: --event-ttl, env.TZ, image.tag.
type Rules struct {
	// Replace lists what kubeadm writes whatever is there.
	Replace []string
	// Pin lists what stays as it is whatever kubeadm would write.
	Pin []string
	// Upgrade moves an image on to kubeadm's tag, unless it has a newer one.
	Upgrade bool
}

// A Patch turns what kubeadm is about to write into the edited version.
type Patch struct {
	// Type is "strategic" or "merge", as both kubeadm and kubectl call them.
	Type string
	// JSON is nil if there is nothing to change.
	JSON []byte
	// Kept has the paths of the edits. It never has their values, which may be secret.
	Kept []string
	// Result is the whole document, once patched.
	Result []byte
}

// Preserve returns the patch that keeps the edits in the live version.
func Preserve(v Versions, rules Rules) (Patch, error) {
	live, err := parse(v.Live)
	if err != nil {
		return Patch{}, err
	}
	next, err := parse(v.Next)
	if err != nil {
		return Patch{}, err
	}
	unedited := make([]any, len(v.Unedited))
	for i, text := range v.Unedited {
		unedited[i], err = parse(text)
		if err != nil {
			return Patch{}, err
		}
	}
	for _, doc := range append([]any{live}, unedited...) {
		followRenames(doc, next)
		followPortNames(doc, next)
	}
	if rules.Upgrade {
		upgradeImageTags(live, next)
	}

	m := merger{rules: rules}
	merged := m.merge("", live, next, unedited)
	before, err := json.Marshal(collapse(next))
	if err != nil {
		return Patch{}, err
	}
	after, err := json.Marshal(collapse(merged))
	if err != nil || reflect.DeepEqual(merged, next) || len(m.kept) == 0 {
		return Patch{Result: before}, err
	}
	patch := Patch{Type: "strategic", Kept: m.kept, Result: after}
	patch.JSON = strategicPatch(next, before, after)
	if patch.JSON == nil {
		patch.Type = "merge"
		patch.JSON, err = jsonmergepatch.CreateThreeWayJSONMergePatch(before, after, before)
	}
	return patch, err
}

// parse quotes nothing of a document that it cannot read, as that may hold secrets.
func parse(text []byte) (object, error) {
	var doc object
	if yaml.Unmarshal(text, &doc) != nil || doc == nil {
		return nil, errors.New("it is not a YAML mapping")
	}
	return expand(doc), nil
}

// strategicPatch returns a strategic merge patch, which is preferred because it names only
// what was edited and leaves the rest of a list to kubeadm. It returns nil where such a patch
// cannot work: for a document with no schema, or a list that has a key twice, as CoreDNS's
// ports have 53.
func strategicPatch(doc object, before, after []byte) []byte {
	typed, err := scheme.Scheme.New(schema.FromAPIVersionAndKind(fmt.Sprint(doc["apiVersion"]), fmt.Sprint(doc["kind"])))
	if err != nil {
		return nil
	}
	patch, err := strategicpatch.CreateTwoWayMergePatch(before, after, typed)
	if err != nil {
		return nil
	}
	patched, err := strategicpatch.StrategicMergePatch(before, patch, typed)
	var got, want any
	if errors.Join(err, json.Unmarshal(patched, &got), json.Unmarshal(after, &want)) != nil || !reflect.DeepEqual(got, want) {
		return nil
	}
	return patch
}
