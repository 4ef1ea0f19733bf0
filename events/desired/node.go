package desired

import (
	"iter"
	"strings"

	"go.yaml.in/yaml/v3"
)

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

func isMerge(key *yaml.Node) bool { return key.Value == "<<" && key.Style == 0 }

// pairs yields the keys and values of a mapping as written, with aliases resolved.
func pairs(mapping *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		for i := 0; i+1 < len(mapping.Content); i += 2 {
			if !yield(resolve(mapping.Content[i]), resolve(mapping.Content[i+1])) {
				return
			}
		}
	}
}

// splitCommas turns "a, b" into the list [a, b]. Past the limit on lists, the
// last entry keeps its commas, and is refused for them.
func splitCommas(n *yaml.Node) *yaml.Node {
	list := &yaml.Node{Kind: yaml.SequenceNode}
	for _, item := range strings.SplitN(n.Value, ",", maxHosts) {
		if strings.TrimSpace(item) != "" {
			list.Content = append(list.Content, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: item, Line: n.Line})
		}
	}
	return list
}

// parseBool also reads the words of YAML 1.1, as Kubernetes does.
func parseBool(s string) (value, ok bool) {
	switch strings.ToLower(s) {
	case "true", "yes", "on":
		return true, true
	case "false", "no", "off":
		return false, true
	}
	return false, false
}

// describe names the shape of a node without giving away its value.
func describe(n *yaml.Node) string {
	switch n.Kind {
	case yaml.MappingNode:
		return "a set of keys"
	case yaml.SequenceNode:
		return "a list"
	default:
		return "a single value"
	}
}
