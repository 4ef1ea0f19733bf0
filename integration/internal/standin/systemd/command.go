package systemd

import (
	"errors"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"unicode"
)

const defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// An environment holds a service's variables.
type environment map[string]string

// environment reads Environment=, and then the files of EnvironmentFile=.
func (d *definition) environment() (environment, error) {
	env := environment{"PATH": defaultPath}
	for _, word := range d.list("Service.Environment") {
		if name, value, ok := strings.Cut(word, "="); ok {
			env[name] = value
		}
	}
	for _, file := range d.settings["Service.EnvironmentFile"] {
		file, optional := strings.CutPrefix(file, "-")
		text, err := os.ReadFile(file)
		if err != nil && (!optional || !errors.Is(err, fs.ErrNotExist)) {
			return nil, err
		}
		env.addFile(string(text))
	}
	return env, nil
}

func (env environment) addFile(text string) {
	for line := range strings.Lines(text) {
		name, value, ok := strings.Cut(strings.TrimSpace(line), "=")
		if ok && !strings.HasPrefix(name, "#") && !strings.HasPrefix(name, ";") {
			env[strings.TrimSpace(name)] = strings.Join(splitWords(value), " ")
		}
	}
}

func (env environment) pairs() []string {
	var pairs []string
	for name, value := range env {
		pairs = append(pairs, name+"="+value)
	}
	return pairs
}

var (
	bareVariable   = regexp.MustCompile(`^\$\w+$`)
	bracedVariable = regexp.MustCompile(`\$\{\w+\}`)
)

// expand turns an Exec line into arguments. As in systemd, a word that is $VAR
// becomes any number of arguments, while ${VAR} never splits.
func (env environment) expand(line string) []string {
	var args []string
	for _, word := range splitWords(line) {
		if bareVariable.MatchString(word) {
			args = append(args, splitWords(env[word[1:]])...)
			continue
		}
		args = append(args, bracedVariable.ReplaceAllStringFunc(word, func(v string) string {
			return env[v[2:len(v)-1]]
		}))
	}
	return args
}

// splitWords splits at spaces outside quotes, and drops the quotes.
func splitWords(s string) []string {
	var (
		words  []string
		word   strings.Builder
		inWord bool
		quote  rune
	)
	for _, r := range s + " " {
		switch {
		case quote != 0 && r == quote:
			quote = 0
		case quote == 0 && (r == '"' || r == '\''):
			quote, inWord = r, true
		case quote != 0 || !unicode.IsSpace(r):
			word.WriteRune(r)
			inWord = true
		case inWord:
			words = append(words, word.String())
			word.Reset()
			inWord = false
		}
	}
	return words
}
