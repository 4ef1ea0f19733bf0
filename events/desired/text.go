package desired

import (
	"errors"
	"reflect"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// Text is a value that may have several lines.
type Text string

var errInvisible = errors.New("holds a line break, or a control or invisible character")

// checkPrintable refuses text that belongs nowhere in a manifest.
func checkPrintable(text string) error {
	if strings.Contains(text, "PRIVATE KEY") || strings.Contains(text, "PuTTY-User-Key-File") {
		return errors.New("holds a private key: manifests are logged, so keep the key in a file and name that in keyFile")
	}
	if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return errInvisible
	}
	return nil
}

var flatten = strings.NewReplacer("\n", " ", "\t", " ")

// clean checks a value, allowing line breaks and tabs where its field does.
func (d decoder) clean(text string) (string, error) {
	if d.form != multiline && d.form != exact {
		return text, checkPrintable(text)
	}
	text = strings.ReplaceAll(text, "\r\n", "\n")
	err := checkPrintable(flatten.Replace(text))
	if errors.Is(err, errInvisible) {
		err = errors.New("holds a control or invisible character, such as a no-break space")
	}
	return text, err
}

// An Opener returns the text of a file that a manifest names.
type Opener func(name string) (string, error)

type textFile struct {
	FromFile string `json:"fromFile"`
}

// fromFile reads a text that is written as {fromFile: PATH}.
func (d decoder) fromFile(n *yaml.Node, path string, v reflect.Value) {
	var named textFile
	before := len(d.problems)
	switch d.section(n, path, reflect.ValueOf(&named).Elem()); {
	case named.FromFile == "":
		d.problems = d.problems[:before]
		d.reject(path, "must be text, or {fromFile: PATH}: to give a document as text, write | after the key")
	case d.open == nil:
		d.reject(path, "names a file, and a service opens none: send the manifest with pawl apply --nats")
	default:
		text, err := d.open(named.FromFile)
		if err != nil {
			d.reject(path, "%v", err)
			return
		}
		d.scalar(&yaml.Node{Kind: yaml.ScalarNode, Value: text}, path, v)
	}
}
