package desired

import (
	"encoding"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	auditinternal "k8s.io/apiserver/pkg/apis/audit"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	auditvalidation "k8s.io/apiserver/pkg/apis/audit/validation"
	"sigs.k8s.io/yaml"
)

// What a manifest passes on to Kubernetes is decoded here with Kubernetes' own types, since
// its programs ignore a field that they do not know, or exit when they are restarted.

// A strictDecoder reports each field that a type lacks, and each value that it cannot take.
type strictDecoder struct {
	*report
	// newer is set for a release that may have fields of which pawl has not heard.
	newer bool
}

func (c *Cluster) strictly(r *report) strictDecoder {
	return strictDecoder{r, c.Kubernetes.Minor > NewestRelease().Version.Minor}
}

func (d strictDecoder) check(path string, value json.RawMessage, t reflect.Type) {
	for t.Kind() == reflect.Pointer {
		if t = t.Elem(); string(value) == "null" {
			return
		}
	}
	var (
		object parts
		list   []json.RawMessage
		text   string
	)
	into := reflect.New(t).Interface()
	_, decodesItself := into.(json.Unmarshaler)
	if _, fromText := into.(encoding.TextUnmarshaler); fromText {
		decodesItself = true
	}
	switch kind := t.Kind(); {
	case d.full():
	case json.Unmarshal(value, &text) == nil && (sealPattern.MatchString(text) || decodesItself && NamesSecret(text)):
	case kind == reflect.Struct && !decodesItself && json.Unmarshal(value, &object) == nil:
		d.checkFields(path, object, t)
	case kind == reflect.Map && !decodesItself && json.Unmarshal(value, &object) == nil:
		for _, key := range slices.Sorted(maps.Keys(object)) {
			d.check(child(path, key), object[key], t.Elem())
		}
	case kind == reflect.Slice && !decodesItself && json.Unmarshal(value, &list) == nil:
		for i, item := range list {
			d.check(index(path, i), item, t.Elem())
		}
	case json.Unmarshal(value, into) != nil:
		d.add(path, "must be %s", describeType(t))
	}
}

func (d strictDecoder) checkFields(path string, object parts, t reflect.Type) {
	fields := keysOf(t)
	for _, key := range slices.Sorted(maps.Keys(object)) {
		at := child(path, key)
		i := slices.IndexFunc(fields, func(f field) bool { return f.key == key })
		switch {
		case i >= 0:
			d.check(at, object[key], t.FieldByIndex(fields[i].index).Type)
		case d.newer || d.full() || slices.ContainsFunc(d.problems, func(p Problem) bool { return p.Path == at }):
		default:
			if nearest, likely := fields.nearest(key); likely {
				d.add(at, "is no field of Kubernetes' %s: did you mean %s?", t.Name(), nearest)
			} else {
				d.add(at, "is no field of Kubernetes' %s", t.Name())
			}
		}
	}
}

func describeType(t reflect.Type) string {
	switch zero := reflect.Zero(t); {
	case strings.HasSuffix(t.Name(), "Duration"):
		return "a duration, such as 30s or 2h"
	case t.Name() == "Quantity":
		return "a quantity, such as 500m or 1Gi"
	case t.Name() == "IntOrString":
		return "a number or a name"
	case t.Kind() == reflect.Bool:
		return "true or false"
	case zero.CanInt(), zero.CanUint():
		return "a whole number, with no quotes"
	case zero.CanFloat():
		return "a number, with no quotes"
	case t.Kind() == reflect.String:
		return `text: quote a value such as "true" or "6443"`
	case t.Kind() == reflect.Slice:
		return "a list"
	}
	return "a set of keys (key: value)"
}

// checkPolicy applies the API server's own rules to an audit policy.
func (d strictDecoder) checkPolicy(path string, text Text) {
	before := len(d.problems)
	document, err := yaml.YAMLToJSON([]byte(text))
	if d.check(path, document, reflect.TypeFor[auditv1.Policy]()); len(d.problems) > before {
		return
	}
	var (
		written auditv1.Policy
		policy  auditinternal.Policy
	)
	if errors.Join(err, json.Unmarshal(document, &written), auditv1.Convert_v1_Policy_To_audit_Policy(&written, &policy, nil)) != nil {
		d.add(path, "cannot be read as an audit.k8s.io/v1 Policy")
	}
	for _, problem := range auditvalidation.ValidatePolicy(&policy) {
		d.add(child(path, problem.Field), "%s", strings.TrimSuffix(strings.ToLower(problem.Type.String())+": "+problem.Detail, ": "))
	}
}
