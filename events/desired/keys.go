package desired

import (
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/agnivade/levenshtein"
)

// A field is one key of a section.
type field struct {
	key       string
	index     int
	omitEmpty bool
	form      form
}

// A form, given in a field's decode tag, widens how its value may be written.
type form string

const (
	multiline form = "multiline" // text may hold line breaks and tabs
	commaList form = "commas"    // a list may be one string
	flagMap   form = "flags"     // keys may start with --
	mayBeZero form = "zero"      // zero is the default, so nothing is lost by it
)

func formOf(f reflect.StructField) form {
	if f.Type == reflect.TypeFor[Text]() || f.Type == reflect.TypeFor[*Hook]() {
		return multiline
	}
	return form(f.Tag.Get("decode"))
}

// A keySet is the keys of one section, in the order of its struct.
type keySet []field

func (ks keySet) field(key string) (field, bool) {
	for _, f := range ks {
		if strings.EqualFold(f.key, key) {
			return f, true
		}
	}
	return field{}, false
}

func (ks keySet) String() string {
	names := make([]string, len(ks))
	for i, f := range ks {
		names[i] = f.key
	}
	return strings.Join(names, ", ")
}

// spell returns a known key in its proper case, and any other as it is.
func (ks keySet) spell(key string) string {
	if f, ok := ks.field(key); ok {
		return f.key
	}
	return key
}

// nearest returns the key that is fewest edits away, and whether that is so
// few, or so plain an abbreviation, that it must be the one meant.
func (ks keySet) nearest(key string) (name string, likely bool) {
	key = strings.ToLower(key)
	best := maxKeySize + 1
	for _, f := range ks {
		valid := strings.ToLower(f.key)
		distance := levenshtein.ComputeDistance(key, valid)
		if len(key) >= 3 && (strings.Contains(valid, key) || strings.Contains(key, valid)) {
			distance = min(distance, 2)
		}
		if distance < best {
			name, best = f.key, distance
		}
	}
	return name, best <= max(2, len(key)/3) && best < len(key)
}

// A layout is what the struct tags say about the shape of a manifest.
type layout struct {
	keys  map[reflect.Type]keySet
	homes map[string][]string // by lower-case key, where it is valid
}

var sections = sync.OnceValue(func() layout {
	l := layout{map[reflect.Type]keySet{}, map[string][]string{}}
	l.add(reflect.TypeFor[Cluster](), "at the top level")
	return l
})

func (l layout) add(t reflect.Type, where string) {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return
	}
	var keys keySet
	for f := range t.Fields() {
		key, option, _ := strings.Cut(f.Tag.Get("json"), ",")
		if key == "" {
			continue
		}
		keys = append(keys, field{key, f.Index[0], option == "omitempty", formOf(f)})
		if lower := strings.ToLower(key); !slices.Contains(l.homes[lower], where) {
			l.homes[lower] = append(l.homes[lower], where)
		}
		if f.Type.Kind() == reflect.Slice {
			l.add(f.Type, "in an entry of "+key)
		} else {
			l.add(f.Type, "under "+key)
		}
	}
	l.keys[t] = keys
}

// unknown reports a key that the section at path does not have.
func (d decoder) unknown(e entry, path string, keys keySet) {
	line := d.lines[e.path]
	if name, _, glued := strings.Cut(e.key, ":"); glued { // what follows is a value: do not show it
		d.addAt(line, child(path, name), "needs a space after its colon")
		d.unread[child(path, keys.spell(name))] = true
		return
	}
	var hints []string
	if name, likely := keys.nearest(e.key); likely {
		hints = append(hints, "did you mean "+name+"?")
		if meant := child(path, name); d.lines[meant] == 0 {
			d.unread[meant] = true // so it is not also said to be missing
		}
	}
	if homes := sections().homes[strings.ToLower(e.key)]; homes != nil {
		hints = append(hints, "check the indentation: "+e.key+" belongs "+strings.Join(homes, " or "))
	}
	if hints == nil {
		hints = append(hints, "the keys here are "+keys.String())
	}
	d.addAt(line, e.path, "unknown key; %s", strings.Join(hints, " Or "))
}
