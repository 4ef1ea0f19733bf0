package ssh

import (
	"path"
	"strings"
)

// OpenSSH's patterns know only * and ?, and known_hosts uses brackets for ports.
var literalBrackets = strings.NewReplacer(`[`, `\[`, `\`, `\\`)

// matchList reports whether name matches one of patterns and no negated one.
func matchList(patterns []string, name string) bool {
	name = strings.ToLower(name)
	found := false
	for _, pattern := range patterns {
		pattern, negated := strings.CutPrefix(strings.ToLower(pattern), "!")
		if matchPattern(pattern, name) {
			if negated {
				return false
			}
			found = true
		}
	}
	return found
}

func matchPattern(pattern, name string) bool {
	ok, _ := path.Match(literalBrackets.Replace(pattern), name) // with those escaped, no pattern is malformed
	return ok
}
