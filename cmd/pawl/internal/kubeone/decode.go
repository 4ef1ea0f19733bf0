package kubeone

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/pawl/pawl/events/desired"
)

// An object is free-form: Helm's values, or a section that pawl only reports.
type object = map[string]any

// decode fills target from a tree that a person wrote.
func (r *report) decode(root *yaml.Node, target any) {
	r.lines, r.problems = desired.Format{Scalar: scalar}.Decode(root, "", target)
}

// decodeGenerated fills target from a program's output. Its types are exact, and
// it may have keys that a later KubeOne reads.
func (r *report) decodeGenerated(n *yaml.Node, path string, target any) {
	format := desired.Format{Scalar: exactScalar, Ignore: func(path, message string) { r.warn(path, "%s", message) }}
	lines, problems := format.Decode(n, path, target)
	maps.Copy(r.lines, lines)
	r.problems = append(r.problems, problems...)
}

// unmarshal fills target from a YAML text, which may be empty.
func unmarshal(data []byte, target any) error {
	root, err := desired.ParseYAML(data)
	if err != nil || root == nil {
		return err
	}
	if root.Kind != yaml.MappingNode {
		return desired.Problems{{Line: root.Line, Message: "must be YAML, with lines such as NAME: value"}}
	}
	r := newReport()
	r.decode(root, target)
	return asError(r.problems)
}

// scalar goes by the text that was typed, so 1.30 is not 1.3.
func scalar(n *yaml.Node, target any) error {
	text := strings.TrimSpace(n.Value)
	var (
		err error
		ok  = true
	)
	switch target := target.(type) {
	case *any:
		*target, err = freeScalar(n)
		return err
	case *string:
		*target = text
	case *verbatim:
		*target = verbatim(n.Value)
	case *bool:
		*target, ok = parseBool(text)
	case *int64:
		*target, err = strconv.ParseInt(text, 10, 64)
	case *int:
		*target, err = strconv.Atoi(text)
	case *desired.Duration:
		var span time.Duration
		span, err = time.ParseDuration(text)
		*target = desired.Duration(span)
	}
	if !ok || err != nil || n.Kind != yaml.ScalarNode {
		_, wrongType := expected(target)
		return wrongType
	}
	return nil
}

// exactScalar also requires the right type, so "22" is not a number.
func exactScalar(n *yaml.Node, target any) error {
	if tag, wrongType := expected(target); tag != "" && n.ShortTag() != tag {
		return wrongType
	}
	return scalar(n, target)
}

// expected returns the YAML tag that suits a target, and the error for any other value.
func expected(target any) (tag string, wrongType error) {
	switch target.(type) {
	case *any:
		return "", nil
	case *bool:
		return "!!bool", errors.New("must be true or false")
	case *int, *int64:
		return "!!int", errors.New("must be a whole number")
	case *desired.Duration:
		return "!!str", errors.New("must be a duration with a unit, such as 90s or 10m")
	}
	return "!!str", errors.New("must be text")
}

// verbatim is text that keeps the space around it.
type verbatim string

// parseBool reads the words of YAML 1.1, as KubeOne does.
func parseBool(word string) (value, ok bool) {
	i := slices.Index([]string{"false", "true", "no", "yes", "off", "on", "n", "y"}, strings.ToLower(word))
	return i%2 == 1, i >= 0
}

// freeScalar returns a scalar as JSON would hold it.
func freeScalar(n *yaml.Node) (any, error) {
	if value, ok := parseBool(n.Value); ok && n.Style == 0 {
		return value, nil
	}
	if tag := n.ShortTag(); tag != "!!int" && tag != "!!float" {
		return n.Value, nil
	}
	if json.Valid([]byte(n.Value)) {
		return json.Number(n.Value), nil
	}
	var number float64 // YAML also has 0x10, 0644 and .5
	if n.Decode(&number) != nil || encode(number) == nil {
		return nil, errors.New("must be a finite number")
	}
	return number, nil
}
