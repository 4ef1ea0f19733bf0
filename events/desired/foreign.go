package desired

import (
	"errors"
	"reflect"
	"regexp"

	"go.yaml.in/yaml/v3"
)

// A Format adapts the decoder to another program's files, such as KubeOne's.
// Their structs name each field in a key tag.
type Format struct {
	// Scalar stores a node in what target points to, or says what it should have been.
	Scalar func(n *yaml.Node, target any) error
	// Ignore, if set, is told of each unknown key, which is then not a problem.
	Ignore func(path, message string)
}

// Decode fills target from a tree that came from [ParseYAML], and whose own path
// is given. It returns the line of each path that has a value, and any problems.
func (f Format) Decode(n *yaml.Node, path string, target any) (lines map[string]int, problems Problems) {
	r := newReport()
	decoder{report: r, foreign: &f}.decode(n, path, reflect.ValueOf(target).Elem())
	problems, _ = errors.AsType[Problems](r.err())
	return r.lines, problems
}

// collection decodes a mapping or a list into a value of type any, as JSON would hold it.
func (d decoder) collection(n *yaml.Node, path string, v reflect.Value) {
	value := reflect.ValueOf(new([]any)).Elem()
	if n.Kind == yaml.MappingNode {
		value = reflect.ValueOf(new(map[string]any)).Elem()
	}
	d.decode(n, path, value)
	v.Set(value)
}

var leadingName = regexp.MustCompile(`^[\w./-]{0,63}`)

// quotable returns the part of a key that a message may show. A foreign file may
// hold secrets, and what follows the name may be one that ran into its key.
func (d decoder) quotable(key string) string {
	if d.foreign == nil {
		return key
	}
	return leadingName.FindString(key)
}
