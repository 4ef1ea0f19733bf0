package bundle

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	yamlv2 "go.yaml.in/yaml/v2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

// Documents reads JSON values or YAML documents, as kubectl and Helm do. Its
// errors quote no value.
func Documents(text []byte) ([]json.RawMessage, error) {
	if values, err := jsonValues(text); err == nil {
		return values, nil
	}
	return yamlDocuments(text)
}

// Objects returns the Kubernetes objects in [Documents], and in the lists among them.
func Objects(text []byte) ([]*unstructured.Unstructured, error) {
	documents, err := Documents(text)
	if err != nil {
		return nil, err
	}
	var objects []*unstructured.Unstructured
	for i, document := range documents {
		var value any
		err = kjson.Unmarshal(document, &value)
		if err == nil {
			objects, err = appendObjects(objects, value)
		}
		if err != nil {
			return nil, fmt.Errorf("document %d: %w", i+1, err)
		}
	}
	return objects, nil
}

func jsonValues(text []byte) (values []json.RawMessage, _ error) {
	for decoder := json.NewDecoder(bytes.NewReader(text)); ; {
		var value json.RawMessage
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
			return values, nil
		} else if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
}

// yamlDocuments uses the version of YAML that kubectl does, in which yes is true.
func yamlDocuments(text []byte) (documents []json.RawMessage, _ error) {
	room := maxGrowth*len(text) + 64<<10
	for decoder := yamlv2.NewDecoder(bytes.NewReader(text)); ; {
		d := document{room: &room}
		if err := decoder.Decode(&d); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, fmt.Errorf("document %d: %s", len(documents)+1, explain(err))
		}
		if d.json != nil {
			documents = append(documents, d.json)
		}
	}
}

// Writing a document out costs its size with aliases expanded, and the square of its depth.
const maxGrowth, maxDepth = 20, 100

type document struct {
	json []byte
	// room is how many bytes the text's documents may yet take.
	room *int
}

func (d *document) fits(value any, depth int) bool {
	*d.room--
	switch value := value.(type) {
	case string:
		*d.room -= len(value)
	case []any:
		return depth < maxDepth && !slices.ContainsFunc(value, func(item any) bool { return !d.fits(item, depth+1) })
	case map[any]any:
		for key, item := range value {
			if depth >= maxDepth || !d.fits(key, depth+1) || !d.fits(item, depth+1) {
				return false
			}
		}
	}
	return *d.room >= 0
}

func (d *document) UnmarshalYAML(unmarshal func(any) error) error {
	// Run together, two objects would be read as the second alone.
	var keys yamlv2.MapSlice
	if kinds := 0; unmarshal(&keys) == nil {
		for _, item := range keys {
			if item.Key == "kind" {
				kinds++
			}
		}
		if kinds > 1 {
			return errors.New("kind is set twice: put --- between objects")
		}
	}
	var value any
	if err := unmarshal(&value); err != nil {
		return err
	}
	if !d.fits(value, 0) {
		return fmt.Errorf("it is nested more than %d deep, or its aliases make it over %d times as long", maxDepth, maxGrowth)
	}
	text, err := yamlv2.Marshal(value)
	if err == nil {
		d.json, err = yaml.YAMLToJSON(text)
	}
	return err
}

// explain adds the likely cause to the parser's messages, and replaces those that quote the text.
func explain(err error) string {
	switch message := strings.TrimPrefix(err.Error(), "yaml: "); {
	case strings.Contains(message, "anchor '"):
		return "an alias has no anchor: quote a value that starts with *"
	case strings.Contains(message, "map key"):
		return "a key is not plain text: look for an unfilled {{template}}"
	case strings.Contains(message, "cannot decode"):
		return "a value does not fit its !!tag"
	case strings.Contains(message, "UTF-8"), strings.Contains(message, "control characters"):
		return message + ": save the file as UTF-8"
	case strings.Contains(message, "cannot start any token"), strings.Contains(message, "tab character"):
		return message + ": indent with spaces, not tabs, and remove any ``` fence"
	case strings.Contains(message, "mapping values are not allowed"):
		return message + ": check the indentation, and that each key's colon has a plain space after it"
	default:
		return message
	}
}

func appendObjects(objects []*unstructured.Unstructured, value any) (_ []*unstructured.Unstructured, err error) {
	switch value := value.(type) {
	case nil:
		return objects, nil
	case []any:
		for _, item := range value {
			objects, err = appendObjects(objects, item)
			if err != nil {
				return nil, err
			}
		}
		return objects, nil
	case map[string]any:
		object := &unstructured.Unstructured{Object: value}
		if items, has := value["items"]; has && strings.HasSuffix(object.GetKind(), "List") {
			return appendObjects(objects, items)
		}
		// What kubectl get prints has these, and the API refuses them back.
		for _, field := range []string{"uid", "resourceVersion", "managedFields", "creationTimestamp", "generation"} {
			unstructured.RemoveNestedField(value, "metadata", field)
		}
		return append(objects, object), check(object)
	}
	return nil, errors.New("it is not a Kubernetes object")
}

func check(object *unstructured.Unstructured) error {
	namespace, _, _ := unstructured.NestedFieldNoCopy(object.Object, "metadata", "namespace")
	switch kind := object.GroupVersionKind(); {
	case kind.Version == "" || kind.Kind == "":
		return errors.New("it is not a Kubernetes object: it needs apiVersion and kind")
	case kind.Group == "kustomize.config.k8s.io":
		return errors.New("pawl does not run kustomize: give it the output of kustomize build")
	case object.GetName() == "":
		return fmt.Errorf("the %s needs metadata.name, as text", kind.Kind)
	case namespace != nil && namespace != object.GetNamespace():
		return fmt.Errorf("the %s needs metadata.namespace as text: quote it", kind.Kind)
	}
	return nil
}
