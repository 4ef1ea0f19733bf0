package desired

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/agnivade/levenshtein"
)

// A field is one key of a section.
type field struct {
	key       string
	index     []int
	omitEmpty bool
	form      form
}

// A form, given in a field's decode tag, widens how its value may be written.
type form string

const (
	multiline form = "multiline" // text may hold line breaks and tabs
	exact     form = "exact"     // so may this, and it keeps the white space at its ends
	commaList form = "commas"    // a list may be one string
	flagMap   form = "flags"     // keys may start with --
	mayBeZero form = "zero"      // zero is the default, so nothing is lost by it
)

func formOf(f reflect.StructField) form {
	tagged := form(f.Tag.Get("decode"))
	if f.Type == reflect.TypeFor[Text]() || f.Type == reflect.TypeFor[*Hook]() {
		return cmp.Or(tagged, multiline)
	}
	return tagged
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

// keySets remembers the result of keysOf, which is needed for every host.
var keySets sync.Map

// keysOf returns the keys of a struct, from its json tags or a foreign format's key tags.
func keysOf(t reflect.Type) keySet {
	if keys, ok := keySets.Load(t); ok {
		return keys.(keySet)
	}
	var keys keySet
	for _, f := range reflect.VisibleFields(t) {
		key, option, _ := strings.Cut(cmp.Or(f.Tag.Get("key"), f.Tag.Get("json")), ",")
		// An embedded struct that has a key of its own, as a Pod's metadata has, keeps its fields below that.
		below := slices.ContainsFunc(keys, func(outer field) bool { return slices.Equal(outer.index, f.Index[:len(f.Index)-1]) })
		if key != "" && !below {
			keys = append(keys, field{key, f.Index, option == "omitempty", formOf(f)})
		}
	}
	keySets.Store(t, keys)
	return keys
}

// placesOf lists the places at or below a section where a key is valid.
func placesOf(key string, section reflect.Type, where string) (places []string) {
	for section.Kind() == reflect.Pointer || section.Kind() == reflect.Slice {
		section = section.Elem()
	}
	if section.Kind() != reflect.Struct {
		return nil
	}
	for _, f := range keysOf(section) {
		if strings.EqualFold(f.key, key) {
			places = append(places, where)
		}
		t, below := section.FieldByIndex(f.index).Type, "under "
		if t.Kind() == reflect.Slice {
			below = "in an entry of "
		}
		places = append(places, placesOf(key, t, below+f.key)...)
	}
	var distinct []string
	for _, place := range places {
		if !slices.Contains(distinct, place) {
			distinct = append(distinct, place)
		}
	}
	return distinct
}

// unknown reports a key that the section at path does not have.
func (d decoder) unknown(e entry, path string, keys keySet) {
	name, _, lacksSpace := strings.Cut(e.key, ":") // what follows is a value, and must not be shown
	name = d.quotable(name)
	if d.foreign != nil && d.foreign.Ignore != nil {
		d.foreign.Ignore(child(path, name), "unknown key, ignored; "+d.hint(name, keys))
		return
	}
	if lacksSpace {
		d.addAt(e.line, child(path, name), "needs a space after its colon")
		d.unread[child(path, keys.spell(name))] = true
		return
	}
	if meant, likely := keys.nearest(name); likely && d.lines[child(path, meant)] == 0 {
		d.unread[child(path, meant)] = true // so it is not also said to be missing
	}
	d.addAt(e.line, child(path, name), "unknown key; %s", d.hint(name, keys))
}

// hint says what an unknown key may have been meant as.
func (d decoder) hint(key string, keys keySet) string {
	if len(keys) == 0 {
		return "nothing belongs here"
	}
	var hints []string
	if name, likely := keys.nearest(key); likely {
		hints = append(hints, "did you mean "+name+"?")
	}
	var places []string
	if d.foreign == nil {
		places = placesOf(key, reflect.TypeFor[Cluster](), "at the top level")
	}
	if places != nil {
		hints = append(hints, "check the indentation: "+key+" belongs "+strings.Join(places, " or "))
	}
	return cmp.Or(strings.Join(hints, " Or "), "the keys here are "+keys.String())
}
