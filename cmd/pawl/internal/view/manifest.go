package view

import (
	"encoding/json"
	"errors"
	"io"

	"go.yaml.in/yaml/v3"

	"github.com/pawl/pawl/events/desired"
)

// writeManifest writes YAML. It goes by way of nodes, since a map would lose the order of the keys.
func writeManifest(w io.Writer, c *desired.Cluster) error {
	text, err := json.Marshal(c)
	if err != nil {
		return err
	}
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil {
		return err
	}
	if err := restyle(&document); err != nil {
		return err
	}
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	return errors.Join(encoder.Encode(&document), encoder.Close())
}

// restyle drops JSON's braces, and the quotes that YAML does not need.
func restyle(n *yaml.Node) error {
	switch {
	case n.Value == "<<": // the library would tag it as a merge
		return nil
	case n.Style == yaml.DoubleQuotedStyle:
		return n.Encode(n.Value)
	}
	n.Style = 0
	for _, child := range n.Content {
		if err := restyle(child); err != nil {
			return err
		}
	}
	return nil
}
