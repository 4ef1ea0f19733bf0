// Package source reads the operator's files, in one way for add-ons and for KubeOne's input.
package source

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadAll refuses more than limit bytes, a whole number of MiB.
func ReadAll(r io.Reader, limit int) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	if len(data) > limit {
		return nil, fmt.Errorf("it is larger than %d MiB", limit>>20)
	}
	return data, err
}

// ReadText is [ReadAll] that returns UTF-8, also for the UTF-16 that PowerShell's > writes.
func ReadText(r io.Reader, limit int) ([]byte, error) {
	return ReadAll(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), limit)
}

// IsManifest reports whether an entry of an add-on's folder is applied. Editors and
// macOS leave hidden files beside the real ones.
func IsManifest(e fs.DirEntry) bool {
	name := strings.ToLower(e.Name())
	return !e.IsDir() && name[0] != '.' && slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(name))
}

// Stdin is the name that stands for standard input.
const Stdin = "-"

// Parse calls parse on the file of that name, or on stdin.
func Parse[T any](name string, stdin io.Reader, parse func(io.Reader) (T, error)) (result T, _ error) {
	if name == Stdin {
		return parse(stdin)
	}
	file, err := os.Open(name)
	if err != nil {
		return result, err
	}
	defer file.Close()
	return parse(file)
}
