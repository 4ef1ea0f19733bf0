package desired

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ParseYAML returns the one document in data, or nil if there is none. The tree
// is within a manifest's limits, so it is safe to walk with its aliases expanded.
// Any error is of type [Problems].
//
// It uses version 3 of the library because version 4 queues every token that
// follows a possible key, which takes seconds and gigabytes on 8 MiB of them.
func ParseYAML(data []byte) (*yaml.Node, error) {
	if len(data) > MaxSize {
		return nil, errTooLarge()
	}
	text, _, err := transform.Bytes(transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator), data)
	if err != nil {
		return nil, refuse(0, "not valid YAML or JSON: invalid UTF-8; save the file as UTF-8")
	}
	if err := checkText(text); err != nil {
		return nil, err
	}
	var root *yaml.Node
	for documents := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var doc yaml.Node
		err := documents.Decode(&doc)
		switch {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, nil
		case errors.Is(err, io.EOF):
			return root, checkTree(root)
		case err != nil:
			return nil, syntaxError(documents, err)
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
	{"cannot start any token", "indent with spaces, not tabs, remove any ``` fence, and quote a value that starts with @, % or `"},
	{"mapping values are not allowed", "check the indentation here, and on the line before look for a // comment, or a missing or no-break space after the colon"},
	{"did not find expected key", "check the indentation"},
	{"could not find expected ':'", "check the indentation, and look for a missing colon or a stray quote or bracket"},
	{"did not find expected '-'", "check the indentation"},
	{"unknown escape", "put a value that has a backslash in single quotes"},
	{"control characters", "save the file as UTF-8"},
}

var errorPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)

// syntaxError explains why the parser stopped, on the line where it did.
func syntaxError(parser *yaml.Decoder, err error) error {
	message := errorPrefix.ReplaceAllString(err.Error(), "")
	line, from := markedLine(parser, "parser", "problem_mark"), markedLine(parser, "parser", "context_mark")
	hasContext := !parserField(parser, "parser", "context").IsZero()
	switch {
	case strings.Contains(message, "control characters"):
		line = 0 // these are found as the text is read, before there is any mark
	case strings.Contains(message, "unknown anchor"):
		// The parser quotes the name, which may be a password that starts with a star.
		line, message = markedLine(parser, "event", "start_mark"), "an alias has no anchor; quote a value that starts with *"
	case hasContext && from != line:
		message += fmt.Sprintf(" (reading on from line %d)", from)
	}
	for _, h := range syntaxHints {
		if strings.Contains(message, h.symptom) {
			message += "; " + h.hint
			break
		}
	}
	return refuse(line, "not valid YAML or JSON: %s", message)
}

// markedLine returns the line of one of the parser's marks, or 0 if it has no such mark.
func markedLine(parser *yaml.Decoder, owner, mark string) int {
	line := parserField(parser, owner, mark, "line")
	if !line.CanInt() {
		return 0
	}
	return int(line.Int()) + 1
}

// parserField reads the parser's private state, and returns false for a field that
// is not there. The library's error names only the line where the enclosing block
// starts, which can be far from the mistake, and it exports no other position. If
// a release renames these fields, messages lose their lines and the tests fail.
func parserField(parser *yaml.Decoder, path ...string) reflect.Value {
	v := reflect.ValueOf(parser)
	for _, name := range slices.Concat([]string{"parser"}, path) {
		v = reflect.Indirect(v).FieldByName(name)
		if !v.IsValid() {
			return reflect.ValueOf(false)
		}
	}
	return v
}
