package bundle

import (
	"encoding/base64"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Hider returns what takes texts, such as [Bundle.Hidden], out of a message, in
// each form that the API, Helm or a chart's schema may quote them.
func Hider(hidden []string) *strings.Replacer {
	var forms, pairs []string
	singleQuoted := strings.NewReplacer(`\"`, `"`, `'`, `\'`)
	// A template may indent each line.
	for _, text := range slices.Concat(hidden, WorthHiding(Lines(hidden))) {
		quoted := strconv.Quote(text)
		quoted = quoted[1 : len(quoted)-1]
		forms = append(forms, text, quoted, singleQuoted.Replace(quoted), base64.StdEncoding.EncodeToString([]byte(text)))
	}
	// The longest go first, since one may begin with another.
	slices.SortFunc(forms, func(a, b string) int { return len(b) - len(a) })
	for _, form := range forms {
		pairs = append(pairs, form, "[redacted]")
	}
	return strings.NewReplacer(pairs...)
}

// minHidden is the length below which hiding a text would only garble messages.
const minHidden = 6

// WorthHiding returns those of the texts that are worth hiding, in a fixed order.
func WorthHiding(texts []string) []string {
	texts = slices.DeleteFunc(texts, func(text string) bool { return len(text) < minHidden })
	slices.Sort(texts)
	return slices.Compact(texts)
}

// HiddenValues returns the texts among a release's values. Any of them may be secret.
func HiddenValues(values map[string]any) []string { return WorthHiding(Texts(values)) }

// Texts returns every string in a decoded document.
func Texts(value any) (found []string) {
	switch value := value.(type) {
	case string:
		return []string{value}
	case []any:
		for _, item := range value {
			found = append(found, Texts(item)...)
		}
	case map[string]any:
		for _, item := range value {
			found = append(found, Texts(item)...)
		}
	}
	return found
}

// RewriteTexts changes each string of a decoded document in place.
func RewriteTexts(value any, change func(string) string) any {
	switch value := value.(type) {
	case string:
		return change(value)
	case []any:
		for i, item := range value {
			value[i] = RewriteTexts(item, change)
		}
	case map[string]any:
		for key, item := range value {
			value[key] = RewriteTexts(item, change)
		}
	}
	return value
}

// Lines returns each line of some texts, without the space around it.
func Lines(texts []string) (lines []string) {
	for _, text := range texts {
		for line := range strings.Lines(text) {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return lines
}

// IsSecret reports whether an object is one of Kubernetes' Secrets.
func IsSecret(object *unstructured.Unstructured) bool {
	return object.GetKind() == "Secret" && object.GroupVersionKind().Group == ""
}
