package ssh

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileSize = 64 << 20

var errDirectory = errors.New("is a directory")

// readText reads one of OpenSSH's files, with or without a byte order mark.
func readText(name string) (string, error) {
	f, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer func() { _ = f.Close() }()
	if info, err := f.Stat(); err == nil && info.IsDir() {
		return "", fmt.Errorf("%s %w", name, errDirectory)
	}
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(f, unicode.BOMOverride(transform.Nop)), maxFileSize+1))
	if len(text) > maxFileSize {
		return "", fmt.Errorf("%s is larger than %d MiB", name, maxFileSize>>20)
	}
	return string(text), err
}

// OpenSSH's patterns know only * and ?, and known_hosts uses brackets for ports.
var literalBrackets = strings.NewReplacer(`[`, `\[`, `\`, `\\`)

// matchList reports whether name matches one of patterns and no negated one.
func matchList(patterns []string, name string) bool {
	name = strings.ToLower(name)
	found := false
	for _, pattern := range patterns {
		pattern, negated := strings.CutPrefix(strings.ToLower(pattern), "!")
		if ok, _ := path.Match(literalBrackets.Replace(pattern), name); ok {
			if negated {
				return false
			}
			found = true
		}
	}
	return found
}
