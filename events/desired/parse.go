package desired

import (
	"errors"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Parse reads a manifest in YAML or JSON, and returns it normalised, defaulted
// and validated. The JSON encoding of the result parses to the same result.
// Any error is of type [Problems].
func Parse(data []byte) (*Cluster, error) {
	root, err := ParseYAML(data)
	if err != nil {
		return nil, err
	}
	return Decode(root, nil)
}

// Decode is [Parse] for a tree that came from [ParseYAML]. With open, its texts can come from files.
func Decode(root *yaml.Node, open Opener) (*Cluster, error) {
	if err := checkFormat(root); err != nil {
		return nil, err
	}
	c, r := new(Cluster), newReport()
	decoder{report: r, open: open}.decode(root, "", reflect.ValueOf(c).Elem())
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

// Validate returns a manifest that was built in code as a controller would read
// it, or else its problems. They have no lines, since the manifest has no file.
func Validate(c *Cluster) (*Cluster, Problems) {
	valid, err := Parse(marshal(c))
	problems, _ := errors.AsType[Problems](err)
	for i := range problems {
		problems[i].Line = 0
	}
	return valid, problems
}

// checkFormat refuses other kinds of file with one message, since each of their keys would be a problem.
func checkFormat(root *yaml.Node) error {
	if root == nil {
		return refuse(0, "the manifest is empty: it needs name, kubernetes and controlPlane")
	}
	if root.Kind != yaml.MappingNode {
		return refuse(root.Line, "a manifest is a set of keys, such as name, kubernetes and controlPlane")
	}
	if isRollout(root) {
		return refuse(root.Line, "this is a rollout, and no cluster's manifest: give it to pawl rollout")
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
			message = "this is a KubeOne manifest, and pawl reads " + apiVersion + ": see docs/kubeone.md"
		}
		return Problems{{Line: key.Line, Path: "apiVersion", Message: message}}
	}
	return nil
}
