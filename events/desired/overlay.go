package desired

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// lay returns what one tree becomes with another over it, and changes neither. under may be nil.
// t is the type that both will be decoded into, or nil within another program's settings.
func (d decoder) lay(under, over *yaml.Node, path string, t reflect.Type) *yaml.Node {
	for t != nil && t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t == reflect.TypeFor[Bastion]() && under != nil && under.Kind == yaml.ScalarNode && !isNull(under) && over.Kind == yaml.MappingNode {
		d.addAt(over.Line, path, "has keys, which cannot be merged with the short form on line %d: write both in one form", under.Line)
	}
	if under == nil || under.Kind != over.Kind || t == reflect.TypeFor[Text]() {
		under = &yaml.Node{Kind: over.Kind}
	}
	result := *over
	switch over.Kind {
	case yaml.MappingNode:
		result.Content = d.layKeys(under, over, path, t)
	case yaml.SequenceNode:
		result.Content = d.layEntries(under, over, path, t)
	}
	return &result
}

// layKeys merges two mappings. under is the result of an earlier call, so its keys are plain and spelt alike.
func (d decoder) layKeys(under, over *yaml.Node, path string, t reflect.Type) []*yaml.Node {
	var keys keySet
	spell := asWritten
	switch {
	case t == reflect.TypeFor[Text]():
		t = reflect.TypeFor[textFile]()
		fallthrough
	case t != nil && t.Kind() == reflect.Struct:
		keys = keysOf(t)
		spell = keys.spell
	case d.form == flagMap:
		spell = flagName
	}
	merged, at := slices.Clone(under.Content), map[string]int{}
	for i := 0; i < len(merged); i += 2 {
		at[merged[i].Value] = i
	}
	for _, e := range d.entries(over, path, spell) {
		inner, innerType := decoder{report: d.report, origin: d.origin}, reflect.Type(nil)
		if f, known := keys.field(e.key); known {
			inner.form, innerType = f.form, t.FieldByIndex(f.index).Type
		}
		key := &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: e.key, Line: e.line}
		switch i, shared := at[e.key]; {
		case shared && isNull(e.value):
			merged[i], merged[i+1] = nil, nil
		case shared:
			merged[i], merged[i+1] = key, inner.lay(merged[i+1], e.value, e.path, innerType)
		case isNull(e.value) && d.origin.overlays && (keys == nil || innerType != nil): // there is nothing to remove
		default:
			merged = append(merged, key, inner.lay(nil, e.value, e.path, innerType))
		}
	}
	merged = slices.DeleteFunc(merged, func(n *yaml.Node) bool { return n == nil })
	if t == reflect.TypeFor[textFile]() {
		d.origin.rebase(lookup(&yaml.Node{Content: merged}, "fromFile"))
	}
	return merged
}

// layEntries merges two lists if their entries need a name. Any other list, and an empty one, takes the other's place.
func (d decoder) layEntries(under, over *yaml.Node, path string, t reflect.Type) (merged []*yaml.Node) {
	var entryType reflect.Type
	if t != nil && t.Kind() == reflect.Slice {
		entryType = t.Elem()
	}
	at := map[string]int{}
	if len(over.Content) > 0 && needsName(entryType) {
		merged = slices.Clone(under.Content)
		for i, entry := range merged {
			at[nameOf(entry)] = i
		}
		delete(at, "")
	}
	for i, entry := range over.Content {
		entry = resolve(entry)
		alone := d.lay(nil, entry, index(path, i), entryType)
		if j, shared := at[nameOf(alone)]; shared {
			delete(at, nameOf(alone)) // a second of that name stays apart, and is refused as it would be in one file
			merged[j] = d.lay(merged[j], entry, index(path, i), entryType)
		} else {
			merged = append(merged, alone)
		}
	}
	return merged
}

func needsName(t reflect.Type) bool {
	if t == nil || t.Kind() != reflect.Struct {
		return false
	}
	name, has := keysOf(t).field("name")
	return has && !name.omitEmpty
}

func nameOf(entry *yaml.Node) string {
	return strings.ToLower(strings.TrimSpace(lookup(entry, "name").Value))
}

// lookup returns a key's value in a mapping that [decoder.lay] has made, or an empty node.
func lookup(mapping *yaml.Node, key string) *yaml.Node {
	var found *yaml.Node
	for k, value := range pairs(mapping) {
		if k.Value == key && !isNull(value) {
			found = value
		}
	}
	return cmp.Or(found, &yaml.Node{})
}
