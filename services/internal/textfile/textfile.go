// Package textfile reads the files that an operator names, such as keys and secrets.
package textfile

import (
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxSize = 64 << 20

// ErrDirectory means that a name is a folder's.
var ErrDirectory = errors.New("is a directory")

// Read returns a file's text, with or without a byte order mark. It refuses a pipe
// or a device, which could keep it waiting for ever, and could not be read twice.
func Read(name string) (string, error) {
	switch info, err := os.Stat(name); {
	case err != nil:
		return "", err
	case info.IsDir():
		return "", fmt.Errorf("%s %w", name, ErrDirectory)
	case !info.Mode().IsRegular() && name != os.DevNull:
		return "", fmt.Errorf("%s is not a regular file", name)
	}
	f, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(f, unicode.BOMOverride(transform.Nop)), maxSize+1))
	if len(text) > maxSize {
		return "", fmt.Errorf("%s is larger than %d MiB", name, maxSize>>20)
	}
	return string(text), err
}
