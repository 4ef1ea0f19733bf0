package events_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// A new field of one of these types would put free text in the log, until
// [events.Event.WithManifests] knows of it.
func TestEveryPlaceForFreeTextIsKnown(t *testing.T) {
	holders := []reflect.Type{
		reflect.TypeFor[desired.Cluster](), reflect.TypeFor[desired.Check](), reflect.TypeFor[desired.Hook](), reflect.TypeFor[desired.Fields](),
		reflect.TypeFor[desired.Pool](), reflect.TypeFor[desired.Addon](), reflect.TypeFor[desired.Component](), reflect.TypeFor[desired.Text](),
	}
	var (
		found []string
		walk  func(string, reflect.Type)
	)
	walk = func(path string, of reflect.Type) {
		switch kind := of.Kind(); {
		case slices.Contains(holders, of):
			found = append(found, path)
		case kind == reflect.Pointer, kind == reflect.Slice, kind == reflect.Map:
			walk(path, of.Elem())
		case kind == reflect.Struct && strings.Contains(of.PkgPath(), "pawl"):
			for field := range of.Fields() {
				walk(path+"."+field.Name, field.Type)
			}
		}
	}
	for _, data := range events.Catalogue() {
		walk(reflect.TypeOf(data).Name(), reflect.TypeOf(data))
	}
	// A host's own kubelet is refused the fields that can hold a secret.
	found = slices.DeleteFunc(found, func(path string) bool { return strings.HasSuffix(path, ".Host.Kubelet") })
	if want := []string{"ProbeRequested.Checks", "ProbeRequested.Wanted.Manifest", "RunStarted.Manifest", "SnapshotTaken.Manifest"}; !slices.Equal(found, want) {
		t.Errorf("free text can be in %q, want only %q", found, want)
	}
}
