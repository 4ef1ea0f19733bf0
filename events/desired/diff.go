package desired

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Change is one difference between two manifests. A text value is given as it
// is, or quoted if it is empty or has line breaks or tabs; any other as JSON.
type Change struct {
	// Path is like kubernetes or workers[203.0.113.21].labels.zone.
	Path string `json:"path"`
	// From is the old value. It is empty if the value was added.
	From string `json:"from,omitempty"`
	// To is the new value. It is empty if the value was removed.
	To string `json:"to,omitempty"`
}

// String returns the change on one line.
func (c Change) String() string {
	switch {
	case c.From == "":
		return c.Path + ": added " + c.To
	case c.To == "":
		return c.Path + ": removed " + c.From
	default:
		return c.Path + ": " + c.From + " -> " + c.To
	}
}

// Diff returns what changed between two manifests: settings by path, then hosts
// in the order listed. Hosts are matched by address and SSH port, and one that
// was added or dropped is a single Change. A nil manifest is an empty one.
// Free text is compared, and shown, by digest.
func Diff(before, after *Cluster) []Change {
	before, after = cmp.Or(before, &Cluster{}), cmp.Or(after, &Cluster{})
	changes := appendDiff(nil, "", before.settings(), after.settings())
	for i, list := range after.hostLists() {
		oldHosts := before.hostLists()[i].hosts
		unmatched := make(map[string]json.RawMessage, len(oldHosts))
		for _, h := range oldHosts {
			unmatched[before.identity(h)] = marshal(h)
		}
		path := func(id string) string { return list.key + "[" + id + "]" }
		for _, h := range list.hosts {
			id := after.identity(h)
			if old, ok := unmatched[id]; ok {
				changes = appendDiff(changes, path(id), old, marshal(h))
				delete(unmatched, id)
			} else {
				changes = append(changes, Change{Path: path(id), To: string(marshal(h))})
			}
		}
		for _, h := range oldHosts {
			if id := before.identity(h); unmatched[id] != nil {
				changes = append(changes, Change{Path: path(id), From: string(unmatched[id])})
			}
		}
	}
	return changes
}

// settings returns everything but the hosts as JSON, or nothing for an empty manifest.
func (c *Cluster) settings() json.RawMessage {
	if c.Name == "" && c.Kubernetes.IsZero() {
		return nil
	}
	shown := Texts{}.Seal(*c)
	// A fingerprint changes only with its digest, and older logs have none.
	for i := range shown.Addons {
		shown.Addons[i].Fingerprint = ""
	}
	return marshal(shown.withoutHosts())
}

// appendDiff compares JSON, so that a new section needs no code here.
func appendDiff(changes []Change, path string, from, to json.RawMessage) []Change {
	if bytes.Equal(from, to) {
		return changes
	}
	fromKeys, fromOK := members(from)
	toKeys, toOK := members(to)
	if !fromOK || !toOK {
		change := Change{path, display(from), display(to)}
		if change.From == change.To { // only the type changed, as from "5" to 5
			change = Change{path, string(from), string(to)}
		}
		return append(changes, change)
	}
	keys := slices.AppendSeq(slices.Collect(maps.Keys(fromKeys)), maps.Keys(toKeys))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		changes = appendDiff(changes, child(path, key), fromKeys[key], toKeys[key])
	}
	return changes
}

// members splits a JSON object. An absent value counts as an empty one.
func members(value json.RawMessage) (object map[string]json.RawMessage, ok bool) {
	ok = value == nil || json.Unmarshal(value, &object) == nil
	return object, ok
}

func display(value json.RawMessage) string {
	var text string
	switch {
	case json.Unmarshal(value, &text) != nil || text == "":
		return string(value)
	case strings.ContainsAny(text, "\n\t"):
		return strconv.Quote(text)
	default:
		return text
	}
}
