package desired

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v4"
	"go.yaml.in/yaml/v4/plugin/loaderlimits"
)

// Parse reads a manifest in YAML or JSON, and returns it normalised, defaulted
// and validated. The JSON encoding of the result parses to the same result.
// Any error is of type [Problems].
func Parse(data []byte) (*Cluster, error) {
	if err := checkText(data); err != nil {
		return nil, err
	}
	root, err := load(data)
	if err != nil {
		return nil, err
	}
	if err := checkTree(root); err != nil {
		return nil, err
	}
	if err := checkFormat(root); err != nil {
		return nil, err
	}

	c, r := new(Cluster), newReport()
	decoder{r}.decode(root, "", reflect.ValueOf(c).Elem())
	c.normalise()
	c.setDefaults()
	if c.checkSize(r) {
		c.validate(r)
	}
	if err := r.err(); err != nil {
		return nil, err
	}
	return c, nil
}

// load returns the one document in data that is not empty.
func load(data []byte) (*yaml.Node, error) {
	limits := loaderlimits.New(loaderlimits.DepthValue(maxDepth))
	loader, err := yaml.NewLoader(bytes.NewReader(data), yaml.WithPlugin(limits))
	if err != nil {
		return nil, syntaxError(err)
	}
	var root *yaml.Node
	for {
		var doc yaml.Node
		switch err := loader.Load(&doc); {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, refuse(0, "the manifest is empty: it needs name, kubernetes and controlPlane")
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, syntaxError(err)
		case isNull(doc.Content[0]):
		case root != nil:
			return nil, refuse(doc.Line, "a second document starts here: a manifest describes one cluster")
		default:
			root = doc.Content[0]
		}
	}
}

// syntaxHints turn the parser's words into the likely cause.
var syntaxHints = []struct{ symptom, hint string }{
	{"tab character", "indent with spaces, not tabs"},
	{"cannot start any token", "indent with spaces, not tabs, and quote a value that starts with @, % or `"},
	{"mapping values are not allowed", "check the indentation, and that the line before has a space after its colon"},
	{"did not find expected key", "check the indentation"},
	{"did not find expected '-'", "check the indentation"},
	{"UTF-", "save the file as UTF-8"},
	{"control characters", "save the file as UTF-8"},
}

func syntaxError(err error) error {
	cause, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return refuse(0, "not valid YAML or JSON: %v", err)
	}
	message := cause.Message
	if strings.HasPrefix(message, "unknown anchor") {
		// The parser quotes the name, which may be a password that starts with a star.
		message = "an alias has no anchor; quote a value that starts with *"
	}
	for _, h := range syntaxHints {
		if strings.Contains(message, h.symptom) {
			message += "; " + h.hint
			break
		}
	}
	if from := cause.ContextMark.Line; from > 0 && from != cause.Mark.Line {
		return refuse(cause.Mark.Line, "not valid YAML or JSON (reading on from line %d): %s", from, message)
	}
	return refuse(cause.Mark.Line, "not valid YAML or JSON: %s", message)
}

// checkFormat turns away other kinds of file, whose every key would be a problem.
func checkFormat(root *yaml.Node) error {
	if root.Kind != yaml.MappingNode {
		return refuse(root.Line, "a manifest is a set of keys, such as name, kubernetes and controlPlane")
	}
	for key, value := range pairs(root) {
		if !strings.EqualFold(key.Value, "apiVersion") {
			continue
		}
		message := "must be " + apiVersion
		switch version := strings.ToLower(strings.TrimSpace(value.Value)); {
		case version == apiVersion, version == "", isNull(value):
			continue
		case strings.HasPrefix(version, "kubeone."):
			message = "this is a KubeOne manifest, and pawl reads " + apiVersion + ": see docs/manifest.md"
		}
		return Problems{{key.Line, "apiVersion", message}}
	}
	return nil
}
