package desired

import (
	"errors"
	"strings"
	"unicode"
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
	if d.form != multiline {
		return text, checkPrintable(text)
	}
	text = strings.ReplaceAll(text, "\r\n", "\n")
	err := checkPrintable(flatten.Replace(text))
	if errors.Is(err, errInvisible) {
		err = errors.New("holds a control or invisible character, such as a no-break space")
	}
	return text, err
}
