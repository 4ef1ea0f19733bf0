package desired

import (
	"bytes"
	"encoding/json"
	"strings"

	"go.yaml.in/yaml/v3"
)

// MaxSize is the size in bytes of the largest manifest.
const MaxSize = 8 << 20

const (
	maxHosts    = 10_000
	maxDepth    = 32
	maxMarks    = 250_000 // of punctuation, in the text
	maxComments = 20_000  // the parser goes over them again at each level of nesting
	maxNodes    = 300_000 // keys and values, with aliases expanded

	// A host, and all the rest, must each fit an event with room to spare.
	maxHostSize = 8 << 10
	maxRestSize = 256 << 10
)

// checkText bounds the parser's work before it starts. The parser has no limit
// on nodes, and 8 MiB can hold four million; but every entry of a list or a
// mapping takes a mark of punctuation, and those are quick to count.
func checkText(data []byte) error {
	if len(data) > MaxSize {
		return errTooLarge()
	}
	// The parser takes quadratic time over these.
	if bytes.Contains(data, []byte("%TAG")) {
		return refuse(0, "YAML tag directives are not supported")
	}
	var marks, comments int
	for i, b := range data {
		switch b {
		case ',', ':', '?', '[', '{':
			marks++
		case '#': // a row of them is one comment
			if i == 0 || data[i-1] != '#' {
				comments++
			}
		case '-': // before a blank or a line break of any kind, not within a name
			if i+1 < len(data) && (data[i+1] <= ' ' || data[i+1] > '~') {
				marks++
			}
		}
	}
	if comments > maxComments {
		return refuse(0, "the manifest has over %d comments", maxComments)
	}
	if marks > maxMarks {
		return refuse(0, "the manifest has too many entries: over %d commas, colons, brackets and list dashes", maxMarks)
	}
	return nil
}

func errTooLarge() error { return refuse(0, "the manifest is larger than %d MiB", MaxSize>>20) }

// checkTree walks the document with its aliases expanded and stops at the first
// limit, so that later walks need no guard against bombs or cycles.
func checkTree(root *yaml.Node) error {
	var nodes, size int
	var walk func(n *yaml.Node, depth int) error
	walk = func(n *yaml.Node, depth int) error {
		n = resolve(n)
		nodes++
		size += escapedSize(n.Value)
		switch {
		case depth > maxDepth:
			return refuse(n.Line, "nested more than %d deep, or an alias contains itself", maxDepth)
		case nodes > maxNodes || size > MaxSize:
			return refuse(n.Line, "the manifest is too large: over %d keys and values or %d MiB, with aliases expanded", maxNodes, MaxSize>>20)
		case n.Kind == yaml.SequenceNode && len(n.Content) > maxHosts:
			return refuse(n.Line, "a list of %d entries: the limit is %d, for hosts too", len(n.Content), maxHosts)
		case n.Style&yaml.TaggedStyle != 0 && n.Tag != "!!str":
			return refuse(n.Line, "YAML tags are not supported; quote a value that starts with !")
		}
		for _, c := range n.Content {
			if err := walk(c, depth+1); err != nil {
				return err
			}
		}
		return nil
	}
	return walk(root, 0)
}

// escapedSize counts the characters that JSON will spell in six bytes as six.
func escapedSize(s string) int {
	return len(s) + 5*(strings.Count(s, "<")+strings.Count(s, ">")+strings.Count(s, "&"))
}

// checkSize reports whether c, as the JSON that travels on, is within the limits.
func (c *Cluster) checkSize(r *report) bool {
	if n := len(c.ControlPlane) + len(c.Workers); n > maxHosts {
		r.add("workers", "%d hosts in all: the limit is %d", n, maxHosts)
		return false
	}
	before := len(r.problems)
	if n := len(marshal(c.withoutHosts())); n > maxRestSize {
		r.add("", "everything but the hosts takes %d bytes as JSON: the limit is %d KiB", n, maxRestSize>>10)
	}
	for path, h := range c.eachHost {
		if n := len(marshal(h)); n > maxHostSize {
			r.add(path, "takes %d bytes as JSON: the limit for a host is %d KiB", n, maxHostSize>>10)
		}
	}
	if len(r.problems) == 0 {
		// Aliases and shorthands can grow past what Parse would take back.
		if err := checkText(marshal(c)); err != nil {
			r.add("", "written out as JSON, %v", err)
		}
	}
	return len(r.problems) == before && !r.full()
}

// marshal encodes a part of a manifest. Only Fields built by hand from invalid
// JSON can fail, and then the result is empty.
func marshal(v any) json.RawMessage {
	data, _ := json.Marshal(v)
	return data
}
