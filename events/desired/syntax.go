package desired

import (
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v4"
)

// maxLocated is the size of the largest file that is read again to locate an error.
const maxLocated = 128 << 10

// syntaxHints turn the parser's words into the likely cause.
var syntaxHints = []struct{ symptom, hint string }{
	{"tab character", "indent with spaces, not tabs"},
	{"cannot start any token", "indent with spaces, not tabs, remove any ``` fence, and quote a value that starts with @, % or `"},
	{"mapping values are not allowed", "check the indentation here, and on the line before look for a // comment, or a missing or no-break space after the colon"},
	{"did not find expected key", "check the indentation"},
	{"did not find expected '-'", "check the indentation"},
	{"unknown escape", "put a value that has a backslash in single quotes"},
	{"UTF-", "save the file as UTF-8"},
	{"control characters", "save the file as UTF-8"},
}

// syntaxError explains why data did not load. The loader's own error names
// the line where the enclosing block starts; version 4 knows the very line.
func syntaxError(data []byte, err error) error {
	line, message := 0, strings.TrimPrefix(err.Error(), "yaml: ")
	if len(data) <= maxLocated {
		var docs []yaml.Node
		if cause, ok := errors.AsType[*yaml.LoadError](yaml.Load(data, &docs, yaml.WithAllDocuments())); ok {
			line, message = cause.Mark.Line, cause.Message
			if from := cause.ContextMark.Line; from > 0 && from != line {
				message += fmt.Sprintf(" (reading on from line %d)", from)
			}
		}
	}
	if strings.Contains(message, "unknown anchor") {
		// The parser quotes the name, which may be a password that starts with a star.
		message = "an alias has no anchor; quote a value that starts with *"
	}
	for _, h := range syntaxHints {
		if strings.Contains(message, h.symptom) {
			message += "; " + h.hint
			break
		}
	}
	return refuse(line, "not valid YAML or JSON: %s", message)
}
