package desired

import (
	"encoding"
	"errors"
	"reflect"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxKeySize is above any label's key, and below the 1024 characters that YAML
// allows a key when the manifest comes back as JSON.
const maxKeySize = 512

// A shorthand is a section that may also be written as one string.
type shorthand interface{ expand(s string) error }

// A decoder fills structs from YAML nodes by their tags. The library's decoder
// will not do: it knows no paths, quotes values in its errors, and takes
// quadratic time over repeated keys.
type decoder struct {
	*report
	form form // of the field being read
	// foreign is nil for a pawl/v1 manifest.
	foreign *Format
	// open reads a file that the manifest names. It is nil where there are no files.
	open Opener
	// origin is set while one tree is laid over another.
	origin origin
}

func (d decoder) decode(n *yaml.Node, path string, v reflect.Value) {
	if isNull(n) {
		return
	}
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	target := v.Addr().Interface()
	_, isText := target.(encoding.TextUnmarshaler)
	_, isShort := target.(shorthand)
	switch {
	case v.Type() == reflect.TypeFor[Text]() && n.Kind == yaml.MappingNode && d.foreign == nil:
		d.fromFile(n, path, v)
	case v.Type() == reflect.TypeFor[Overlay]():
		d.overlay(n, path, v)
	case isText, isShort && n.Kind == yaml.ScalarNode:
		d.scalar(n, path, v)
	case v.Kind() == reflect.Interface && n.Kind != yaml.ScalarNode:
		d.collection(n, path, v)
	case v.Kind() == reflect.Struct:
		d.section(n, path, v)
	case v.Kind() == reflect.Slice:
		d.list(n, path, v)
	case v.Kind() == reflect.Map:
		d.dictionary(n, path, v)
	default:
		d.scalar(n, path, v)
	}
}

func (d decoder) section(n *yaml.Node, path string, v reflect.Value) {
	keys := keysOf(v.Type())
	for _, e := range d.entries(n, path, keys.spell) {
		if d.full() {
			return
		}
		field, ok := keys.field(e.key)
		if !ok {
			d.unknown(e, path, keys)
			continue
		}
		if field.form == mayBeZero && isNull(e.value) {
			delete(d.lines, e.path) // or an unfilled template would pass for a zero
		}
		value := v.FieldByIndex(field.index)
		decoder{report: d.report, form: field.form, foreign: d.foreign, open: d.open}.decode(e.value, e.path, value)
		if field.omitEmpty && value.Kind() == reflect.Slice && value.Len() == 0 {
			value.SetZero() // as it would come back from JSON
		}
	}
}

func (d decoder) list(n *yaml.Node, path string, v reflect.Value) {
	if d.form == commaList && n.Kind == yaml.ScalarNode {
		n = splitCommas(n)
	}
	if n.Kind != yaml.SequenceNode {
		d.reject(path, `must be a list, not %s: start each entry with "- "`, describe(n))
		return
	}
	v.Set(reflect.MakeSlice(v.Type(), len(n.Content), len(n.Content)))
	for i, item := range n.Content {
		at := index(path, i)
		d.lines[at] = item.Line
		d.decode(resolve(item), at, v.Index(i))
	}
}

// dictionary fills a map, whose keys are the operator's own and keep their case.
func (d decoder) dictionary(n *yaml.Node, path string, v reflect.Value) {
	spell := asWritten
	if d.form == flagMap {
		spell = flagName
	}
	entries := d.entries(n, path, spell)
	if len(entries) == 0 && d.foreign == nil {
		return
	}
	v.Set(reflect.MakeMapWithSize(v.Type(), len(entries)))
	for _, e := range entries {
		value := reflect.New(v.Type().Elem()).Elem()
		switch {
		case d.foreign != nil:
			d.decode(e.value, e.path, value)
		case v.Type() == reflect.TypeFor[Fields]():
			value.SetBytes(d.appendJSON(nil, e.value, e.path))
		case d.form == flagMap && isNull(e.value) && flagPattern.MatchString(e.key):
			d.reject(e.path, `needs a value: write true for a switch, or "" for empty text`)
		default:
			d.scalar(e.value, e.path, value)
		}
		v.SetMapIndex(reflect.ValueOf(e.key), value)
	}
}

// scalar goes by the text that was typed, so 1.10 is not 1.1 and "22" is 22.
func (d decoder) scalar(n *yaml.Node, path string, v reflect.Value) {
	if d.foreign != nil {
		if err := d.foreign.Scalar(n, v.Addr().Interface()); err != nil {
			d.reject(path, "%v", err)
		}
		return
	}
	if n.Kind != yaml.ScalarNode {
		d.reject(path, "must be a single value, not %s", describe(n))
		return
	}
	text := n.Value
	if d.form != exact {
		text = strings.TrimSpace(text)
	}
	text, err := d.clean(text)
	if err == nil {
		err = d.assign(v, text)
	}
	if err != nil {
		d.reject(path, "%v", err)
	}
}

func (d decoder) assign(v reflect.Value, text string) error {
	switch target := v.Addr().Interface().(type) {
	case shorthand:
		return target.expand(text)
	case encoding.TextUnmarshaler:
		if err := target.UnmarshalText([]byte(text)); err != nil {
			return err
		}
	case *int:
		var err error
		*target, err = strconv.Atoi(text)
		if err != nil {
			return errors.New("must be a whole number")
		}
	case *bool:
		var ok bool
		*target, ok = parseBool(text)
		if !ok {
			return errors.New("must be true or false")
		}
		return nil
	default:
		v.SetString(text)
		return nil
	}
	if v.IsZero() && d.form != mayBeZero { // it would silently turn into the default
		return errors.New("must not be zero")
	}
	return nil
}

// An entry is one key of a mapping, with its value.
type entry struct {
	key, path string
	line      int
	value     *yaml.Node
}

func asWritten(key string) string { return key }

// entries returns the keys of a mapping, spelt by spell and each once: first
// its own, then those that it merges in with <<.
func (d decoder) entries(n *yaml.Node, path string, spell func(string) string) []entry {
	if n.Kind != yaml.MappingNode {
		d.reject(path, "must be a set of keys (key: value), not %s", describe(n))
		return nil
	}
	type origin struct {
		mapping, line int
	}
	var (
		entries  []entry
		seen     = map[string]origin{}
		mappings int
		collect  func(*yaml.Node)
	)
	collect = func(mapping *yaml.Node) {
		mappings++
		var merged []*yaml.Node
		for key, value := range pairs(mapping) {
			if d.full() {
				return
			}
			if isMerge(key) {
				merged = append(merged, d.mergeSources(key, value, path)...)
				continue
			}
			if key.Kind != yaml.ScalarNode || checkPrintable(key.Value) != nil || len(marshal(key.Value)) > maxKeySize {
				d.addAt(key.Line, path, "a key must be short, plain text: look for an invisible character or an unfilled {{template}}")
				continue
			}
			name := spell(key.Value)
			at := child(path, name)
			switch first, repeated := seen[name]; {
			case !repeated:
				if d.foreign == nil || !isNull(value) {
					d.lines[at] = key.Line
				}
				entries = append(entries, entry{name, at, key.Line, value})
				fallthrough
			case first.mapping != mappings:
				seen[name] = origin{mappings, key.Line}
			default:
				d.addAt(key.Line, child(path, d.quotable(name)), "repeated key: it is already set on line %d", first.line)
			}
		}
		for _, m := range merged {
			collect(m)
		}
	}
	collect(n)
	return entries
}

// mergeSources returns the mappings that a merge key names.
func (d decoder) mergeSources(key, value *yaml.Node, path string) []*yaml.Node {
	items := []*yaml.Node{value}
	if value.Kind == yaml.SequenceNode {
		items = value.Content
	}
	var sources []*yaml.Node
	for _, item := range items {
		item = resolve(item)
		if item.Kind != yaml.MappingNode {
			d.addAt(key.Line, path, "<< must merge a set of keys, not %s", describe(item))
			return nil
		}
		sources = append(sources, item)
	}
	return sources
}
