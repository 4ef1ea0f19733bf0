package ssh

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"
)

// Script is a bash program and its inputs.
type Script struct {
	Name string            // rendered as a comment, "# pawl NAME"
	Vars map[string]string // shell variables; any bytes but NUL
	Body string
	// Input, if not nil, is what the script reads from standard input.
	Input []byte
}

// sudo's own PATH lacks /usr/local on RHEL.
const prelude = `set -euo pipefail
umask 022
export LC_ALL=C PATH="/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/opt/bin${PATH:+:$PATH}"
`

// Render returns the whole program, for bash to read from a file or a stream.
func (s Script) Render() (string, error) { return s.render("{", "} </dev/null") }

// render puts the script between before and after. Its first line has bash read the rest as a whole,
// so that a cut stream runs nothing. From a pipe, bash would otherwise read a byte at a time.
func (s Script) render(before, after string) (string, error) {
	if strings.ContainsFunc(s.Name, unicode.IsControl) {
		return "", fmt.Errorf("script name %q has a control character", s.Name)
	}
	var b strings.Builder
	fmt.Fprintf(&b, "# pawl %s\n{ %s\n%s", s.Name, before, prelude)
	for _, name := range slices.Sorted(maps.Keys(s.Vars)) {
		if !syntax.ValidName(name) {
			return "", fmt.Errorf("script %s: %q is not a variable name", s.Name, name)
		}
		value, err := quote(s.Vars[name])
		if err != nil {
			return "", fmt.Errorf("script %s: variable %s: %w", s.Name, name, err)
		}
		fmt.Fprintf(&b, "%s=%s\n", name, value)
	}
	fmt.Fprintf(&b, "%s\n%s; }\n", s.Body, after)
	return fmt.Sprintf("IFS= LC_ALL=C read -rN %d program && eval \"$program\"\n%s", b.Len(), &b), nil
}

// quote is syntax.Quote without its \u escapes, which bash expands only in a
// UTF-8 locale. Runes that would get one are spelled as bytes.
func quote(s string) (string, error) {
	var b strings.Builder
	for {
		end := strings.IndexFunc(s, func(r rune) bool {
			return r > unicode.MaxASCII && (r == utf8.RuneError || !unicode.IsPrint(r))
		})
		if end < 0 {
			end = len(s)
		}
		word, err := syntax.Quote(s[:end], syntax.LangBash)
		if err != nil {
			return "", err
		}
		b.WriteString(word)
		if end == len(s) {
			return b.String(), nil
		}
		fmt.Fprintf(&b, `$'\x%02x'`, s[end])
		s = s[end+1:]
	}
}
