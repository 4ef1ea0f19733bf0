package desired

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Fields is configuration that is passed through to another program. Each
// value is compact JSON with sorted keys, and keeps the type it was written in.
type Fields map[string]json.RawMessage

func (d decoder) appendJSON(out []byte, n *yaml.Node, path string) []byte {
	switch n.Kind {
	case yaml.MappingNode:
		entries := d.entries(n, path, asWritten)
		slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.key, b.key) })
		out = append(out, '{')
		for i, e := range entries {
			if i > 0 {
				out = append(out, ',')
			}
			out = append(append(out, marshal(e.key)...), ':')
			out = d.appendJSON(out, e.value, e.path)
		}
		return append(out, '}')
	case yaml.SequenceNode:
		out = append(out, '[')
		for i, item := range n.Content {
			if i > 0 {
				out = append(out, ',')
			}
			out = d.appendJSON(out, resolve(item), index(path, i))
		}
		return append(out, ']')
	default:
		return append(out, d.scalarJSON(n, path)...)
	}
}

func (d decoder) scalarJSON(n *yaml.Node, path string) string {
	if err := screen(n.Value); err != nil {
		d.reject(path, "%v", err)
		return "null"
	}
	if b, ok := parseBool(n.Value); ok && n.Style == 0 {
		return strconv.FormatBool(b)
	}
	switch n.ShortTag() {
	case "!!null":
		return "null"
	case "!!int", "!!float":
		if json.Valid([]byte(n.Value)) {
			return n.Value
		}
		var number any // such as 0x10, 1_000 or .5
		if err := n.Decode(&number); err == nil {
			if data, err := json.Marshal(number); err == nil {
				return string(data)
			}
		}
		d.reject(path, "must be a finite number")
		return "null"
	default:
		return string(marshal(n.Value))
	}
}

func checkKubelet(r *report, fields Fields) {
	topLevel := sections().keys[reflect.TypeFor[Cluster]()]
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		path := child("kubelet", key)
		_, misplaced := topLevel.field(key)
		switch {
		case strings.EqualFold(key, "apiVersion"), strings.EqualFold(key, "kind"):
			r.add(path, "is set by pawl: leave it out")
		case misplaced:
			r.add(path, "unknown key here: it belongs at the top level; check the indentation")
		case key == "" || key[0] < 'a' || key[0] > 'z' || strings.ContainsAny(key, "-_: "):
			r.add(path, "must be a KubeletConfiguration field, spelt like maxPods")
		case strings.EqualFold(key, "cgroupDriver") && string(fields[key]) != `"systemd"`:
			r.add(path, "must be systemd, which is what containerd is set to use")
		}
	}
}
