package desired

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
	"sigs.k8s.io/yaml"
)

// Change is one difference between two documents. A text value is given as it is, or quoted if it
// is empty or has tabs; any other as JSON. One of several lines is given by digest, beside a Diff.
type Change struct {
	// Path is like kubernetes or workers[203.0.113.21].labels.zone.
	Path string `json:"path"`
	// From is the old value. It is empty if the value was added.
	From string `json:"from,omitempty"`
	// To is the new value. It is empty if the value was removed.
	To string `json:"to,omitempty"`
	// Diff is the hunks of a unified diff.
	Diff string `json:"diff,omitempty"`
}

// String returns the change on one line, without its Diff.
func (c Change) String() string {
	switch {
	case c.Diff != "":
		return c.Path + ":"
	case c.From == "":
		return c.Path + ": added " + c.To
	case c.To == "":
		return c.Path + ": removed " + c.From
	default:
		return c.Path + ": " + c.From + " -> " + c.To
	}
}

// Hidden returns the change with only its path, and a digest for each value.
func (c Change) Hidden() Change { return Change{Path: c.Path, From: Hide(c.From), To: Hide(c.To)} }

// Hide returns what stands for a text that may be a secret.
func Hide(text string) string {
	if text == "" || sealPattern.MatchString(text) {
		return text
	}
	return sealPrefix + TextDigest(text)
}

const (
	// maxInline is the longest list or mapping that is shown on one line.
	maxInline = 100
	// maxDiffLines and maxLineSize keep one change within reason.
	maxDiffLines, maxLineSize = 300, 400
)

// Compare returns how two JSON documents differ, by path. Either may be nil. The items
// of a list are matched by name if they all have one. Any other list is one value.
func Compare(path string, from, to json.RawMessage) (changes []Change) {
	if bytes.Equal(from, to) {
		return nil
	}
	if old, now, ok := both(members, from, to); ok {
		for _, key := range keysOfBoth(old, now) {
			changes = append(changes, Compare(child(path, key), old[key], now[key])...)
		}
		if len(old)+len(now) > 0 {
			return changes
		}
	}
	if old, now, ok := both(namedItems, from, to); ok {
		for _, name := range keysOfBoth(old, now) {
			if at := path + "[" + name + "]"; old[name] == nil || now[name] == nil {
				changes = append(changes, Replace(at, old[name], now[name]))
			} else {
				changes = append(changes, Compare(at, old[name], now[name])...)
			}
		}
	}
	if changes == nil { // of a list of names, only the order has changed
		changes = []Change{Replace(path, from, to)}
	}
	return changes
}

// Replace returns the change from one JSON value to another, as a whole.
func Replace(path string, from, to json.RawMessage) Change {
	c := Change{Path: path, From: display(from), To: display(to)}
	if c.From == c.To { // only the type changed, as from "5" to 5
		c.From, c.To = string(from), string(to)
	}
	if strings.Contains(c.From+c.To, "\n") {
		return TextChange(path, c.From, c.To)
	}
	c.From, c.To = shorten(c.From), shorten(c.To)
	return c
}

// TextChange returns the change from one text to another, line by line.
func TextChange(path, from, to string) Change {
	whole := func(text string) []byte {
		if text != "" {
			text = strings.TrimSuffix(text, "\n") + "\n"
		}
		return []byte(text)
	}
	_, hunks, found := strings.Cut(string(diff.Diff("old", whole(from), "new", whole(to))), "+++ new\n")
	c := Change{Path: path, From: Hide(from), To: Hide(to)}
	if !found { // only the last line break differs
		return c
	}
	lines := strings.Split(strings.TrimSuffix(hunks, "\n"), "\n")
	if more := len(lines) - maxDiffLines; more > 0 {
		lines = append(lines[:maxDiffLines], fmt.Sprintf("@@ and %d more lines @@", more))
	}
	for _, line := range lines {
		c.Diff += shorten(line) + "\n"
	}
	return c
}

func shorten(line string) string {
	if len(line) <= maxLineSize {
		return line
	}
	return strings.ToValidUTF8(line[:maxLineSize], "") + "… " + Hide(line)
}

type parts = map[string]json.RawMessage

func both(split func(json.RawMessage) (parts, bool), from, to json.RawMessage) (old, now parts, ok bool) {
	old, oldOK := split(from)
	now, nowOK := split(to)
	return old, now, oldOK && nowOK
}

func keysOfBoth(a, b parts) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b)))))
}

// members splits a JSON object. An absent value counts as an empty one.
func members(value json.RawMessage) (object parts, ok bool) {
	ok = value == nil || json.Unmarshal(value, &object) == nil
	return object, ok
}

// namedItems splits a JSON list whose items each have a name of their own.
func namedItems(value json.RawMessage) (parts, bool) {
	var list []json.RawMessage
	if value != nil && json.Unmarshal(value, &list) != nil {
		return nil, false
	}
	items := parts{}
	for _, item := range list {
		var named struct{ Name string }
		if json.Unmarshal(item, &named) != nil || named.Name == "" || items[named.Name] != nil {
			return nil, false
		}
		items[named.Name] = item
	}
	return items, true
}

func display(value json.RawMessage) string {
	var text string
	switch isText := json.Unmarshal(value, &text) == nil; {
	case !isText && len(value) > maxInline:
		lines, _ := yaml.JSONToYAML(value) // it is JSON
		return string(lines)
	case text == "", strings.Contains(text, "\t") && !strings.Contains(text, "\n"):
		return string(value)
	}
	return text
}

var (
	runPattern = regexp.MustCompile(sealPrefix + `[0-9a-f]{16}|[A-Za-z0-9+]{6,}`)
	// These mix letters and digits, and are no secret.
	termPattern = regexp.MustCompile(`^(v\d+(alpha|beta)\d+|sha\d{3}|base64|(\d+(ms|[smh]|[kKMGT]i?))+)$`)
)

// Mask puts a digest in the place of whatever looks like a token: six or more letters and digits, with some of each.
func Mask(changes []Change) (masked []Change) {
	mask := func(text string) string {
		return runPattern.ReplaceAllStringFunc(text, func(run string) string {
			if !strings.ContainsAny(run, digits) || strings.Trim(run, digits) == "" || termPattern.MatchString(run) {
				return run
			}
			return Hide(run)
		})
	}
	for _, c := range changes {
		masked = append(masked, Change{c.Path, mask(c.From), mask(c.To), mask(c.Diff)})
	}
	return masked
}

const digits = "0123456789"
