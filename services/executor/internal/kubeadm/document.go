package kubeadm

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"

	"sigs.k8s.io/yaml"

	"github.com/pawl/pawl/events/desired"
)

// edit changes the value at a path in a document. An empty value is left out.
func edit[T any](doc desired.Fields, change func(*T), keys ...string) error {
	if len(keys) > 1 {
		var inner error
		outer := edit(doc, func(section *desired.Fields) {
			if *section == nil {
				*section = desired.Fields{}
			}
			inner = edit(*section, change, keys[1:]...)
		}, keys[0])
		return errors.Join(outer, inner)
	}
	var value T
	if raw, ok := doc[keys[0]]; ok {
		if err := json.Unmarshal(raw, &value); err != nil {
			return err
		}
	}
	change(&value)
	raw, err := json.Marshal(value)
	doc[keys[0]] = raw
	if slices.Contains([]string{"null", "{}", "[]", `""`}, string(raw)) {
		delete(doc, keys[0])
	}
	return err
}

// set fills a document from a struct.
func set(doc *desired.Fields, from any) error {
	raw, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return json.Unmarshal(raw, doc)
}

// documents writes a YAML stream of JSON documents, in which no text of the
// user's can be taken for syntax.
func documents(docs ...any) ([]byte, error) {
	var stream bytes.Buffer
	for _, doc := range docs {
		if stream.Len() > 0 {
			stream.WriteString("---\n")
		}
		if err := json.NewEncoder(&stream).Encode(doc); err != nil {
			return nil, err
		}
	}
	return stream.Bytes(), nil
}

// asYAML is the same for documents that differ only in the order of their keys.
func asYAML(doc desired.Fields) string {
	text, _ := yaml.Marshal(doc) // every value is JSON already
	return string(text)
}
