package pack

import (
	"bytes"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/pawl/pawl/events/bundle"
)

// derivedIn returns the lines that a template has made of a secret, as by urlquery, in a form that
// those already found do not hide. They are the ones that come out otherwise with other secrets.
func (r *renderer) derivedIn(objects []*unstructured.Unstructured, source []byte, found []string) []string {
	if len(r.secrets) == 0 {
		return nil
	}
	other := renderer{data: r.data, functions: r.functions}
	other.data.Params, other.data.Credentials = r.withStandIns(r.data.Params), r.withStandIns(r.data.Credentials)
	other.data.InternalImages = &pinnedImages{params: other.data.Params}
	// If the template takes no stand-in, only what it has word for word is known to be harmless.
	text, _ := other.render("", source)
	others, _ := bundle.Objects(text)
	harmless, hider := map[string]bool{}, bundle.Hider(bundle.WorthHiding(slices.Clone(found)))
	for _, line := range linesOf(others) {
		harmless[line] = true
	}
	return slices.DeleteFunc(linesOf(objects), func(line string) bool {
		return harmless[line] || hider.Replace(line) != line || bytes.Contains(source, []byte(line))
	})
}

func (r *renderer) withStandIns(values map[string]string) map[string]string {
	values = maps.Clone(values)
	for key, value := range values {
		if slices.Contains(r.secrets, value) {
			values[key] = standIn
		}
	}
	return values
}

// linesOf passes over Secrets, of which nothing is ever shown.
func linesOf(objects []*unstructured.Unstructured) (lines []string) {
	for _, object := range objects {
		if !bundle.IsSecret(object) {
			lines = append(lines, bundle.Lines(bundle.Texts(object.Object))...)
		}
	}
	return lines
}
