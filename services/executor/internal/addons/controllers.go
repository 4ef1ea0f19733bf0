package addons

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// The API records who set each field, and not whether that was a person. So a field manager
// counts as a controller by its name, and any other is taken for someone's tool.
var controllerName = regexp.MustCompile(`(?i)controller|operator|manager|injector|scaler|webhook|^pilot-discovery$`)

// yieldToControllers takes out of an object the fields that a controller has set in the live one, such as an autoscaler's replicas.
func yieldToControllers(object, live *unstructured.Unstructured) {
	for _, entry := range live.GetManagedFields() {
		var owned fieldSet
		scales := entry.Subresource == "scale" && !strings.HasPrefix(entry.Manager, "kubectl")
		if (scales || controllerName.MatchString(entry.Manager)) && entry.FieldsV1 != nil && json.Unmarshal(entry.FieldsV1.GetRawBytes(), &owned) == nil {
			owned.removeFrom(object.Object, nil)
		}
	}
}

// A fieldSet is the API's tree of fields. A key is f:NAME for a field, or k:JSON for the item of a list that has those values.
type fieldSet map[string]fieldSet

// removeFrom spares the fields in keep, by which an item is known.
func (set fieldSet) removeFrom(value any, keep map[string]any) {
	mapping, _ := value.(map[string]any)
	list, _ := value.([]any)
	for key, below := range set {
		switch form, name, _ := strings.Cut(key, ":"); {
		case form == "f" && len(below) == 0 && keep[name] == nil:
			delete(mapping, name)
		case form == "f":
			below.removeFrom(mapping[name], nil)
		case form == "k":
			var id map[string]any
			_ = json.Unmarshal([]byte(name), &id) // the API has written it
			if i := slices.IndexFunc(list, func(item any) bool { return isItem(item, id) }); i >= 0 {
				below.removeFrom(list[i], id)
			}
		}
	}
}

// isItem lets an item leave out a field that has a default, as a port may its protocol.
func isItem(item any, id map[string]any) bool {
	fields, ok := item.(map[string]any)
	return ok && !slices.ContainsFunc(slices.Collect(maps.Keys(id)), func(key string) bool {
		return fields[key] != nil && fmt.Sprint(fields[key]) != fmt.Sprint(id[key])
	})
}
