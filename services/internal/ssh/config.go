package ssh

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pawl/pawl/services/internal/textfile"
)

const (
	maxIncludeDepth = 8
	configLifetime  = 5 * time.Second
)

// sshConfig is a parsed ~/.ssh/config. kevinburke/ssh_config does not serve:
// it fails a whole file on one Match exec, and finds Includes by the
// process's own home.
type sshConfig []directive

type directive struct {
	where    string // file:line
	keyword  string // in lower case
	args     []string
	included []sshConfig
}

var (
	configLine = regexp.MustCompile(`^\s*(\w+)[\s=]+(.*)`)
	configWord = regexp.MustCompile(`(?:"[^"]*"|'[^']*'|\\ |\S)+`)
	wordQuotes = regexp.MustCompile(`"([^"]*)"|'([^']*)'|\\( )`)
)

// configCache lets thousands of hosts share one reading of the config, while
// a long-lived process still sees edits.
type configCache struct {
	mu     sync.Mutex
	config sshConfig
	readAt time.Time
}

func (c *configCache) read(home string) (sshConfig, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if home != "" && time.Since(c.readAt) > configLifetime {
		config, err := parseConfig(home, filepath.Join(home, ".ssh", "config"), 0)
		if err != nil {
			return nil, err
		}
		c.config, c.readAt = config, time.Now()
	}
	return c.config, nil
}

func parseConfig(home, path string, depth int) (sshConfig, error) {
	if depth > maxIncludeDepth {
		return nil, fmt.Errorf("%s: Include loops, or is nested more than %d deep", path, maxIncludeDepth)
	}
	text, err := textfile.Read(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, textfile.ErrDirectory) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var config sshConfig
	for i, line := range strings.Split(text, "\n") {
		m := configLine.FindStringSubmatch(line)
		if m == nil {
			continue
		}
		d := directive{where: fmt.Sprintf("%s:%d", path, i+1), keyword: strings.ToLower(m[1]), args: words(m[2])}
		if d.keyword == "include" {
			d.included, err = parseIncludes(home, d.args, depth+1)
			if err != nil {
				return nil, err
			}
		}
		if len(d.args) > 0 {
			config = append(config, d)
		}
	}
	return config, nil
}

func parseIncludes(home string, globs []string, depth int) ([]sshConfig, error) {
	var configs []sshConfig
	for _, glob := range globs {
		glob = expandHome(home, glob)
		if !filepath.IsAbs(glob) {
			glob = filepath.Join(home, ".ssh", glob)
		}
		paths, _ := filepath.Glob(glob) // a bad pattern matches nothing, as in ssh
		for _, path := range paths {
			config, err := parseConfig(home, path, depth)
			if err != nil {
				return nil, err
			}
			configs = append(configs, config)
		}
	}
	return configs, nil
}

// words splits arguments, removing quotes and a trailing comment.
func words(s string) []string {
	var words []string
	for _, word := range configWord.FindAllString(s, -1) {
		if word[0] == '#' {
			break
		}
		words = append(words, wordQuotes.ReplaceAllString(word, "$1$2$3"))
	}
	return words
}

// An entry is what the config says about one host.
type entry struct {
	alias, namedUser, localUser string
	// settled is the host's name once the first pass is over, and is set only if there is a second.
	settled string
	// wantsFinal is true if the config has a Match final, which asks for a second pass.
	wantsFinal bool

	values       map[string][]string
	proxy        *directive // ProxyJump or ProxyCommand, whichever came first
	skippedProxy string
}

// A verdict says whether a Host or Match block applies.
type verdict int

const (
	no verdict = iota
	undecided
	yes
)

func verdictOf(b bool) verdict {
	if b {
		return yes
	}
	return no
}

func (c sshConfig) lookup(alias, namedUser, localUser string) *entry {
	e := &entry{alias: alias, namedUser: namedUser, localUser: localUser, values: map[string][]string{}}
	e.read(c, yes)
	return e
}

// reread makes the second pass, in which Host lines match the settled name and HostName has no
// effect. Values from the first pass still win.
func (e *entry) reread(c sshConfig, settled string) {
	e.settled = settled
	e.read(c, yes)
}

// read applies a file, included from a block whose verdict is outer.
func (e *entry) read(c sshConfig, outer verdict) {
	applies := outer
	for i, d := range c {
		switch d.keyword {
		case "host":
			applies = min(outer, verdictOf(matchList(d.args, cmp.Or(e.settled, e.alias))))
		case "match":
			applies = min(outer, e.match(d.args))
		case "include":
			for _, included := range d.included {
				e.read(included, applies)
			}
		case "proxyjump", "proxycommand":
			if applies == yes && e.proxy == nil {
				e.proxy = &c[i]
			} else if applies == undecided {
				e.skippedProxy = d.where
			}
		case "identityfile", "certificatefile":
			if applies == yes && !slices.Contains(e.values[d.keyword], d.args[0]) {
				e.values[d.keyword] = append(e.values[d.keyword], d.args[0])
			}
		default:
			if applies == yes && e.values[d.keyword] == nil {
				e.values[d.keyword] = d.args
			}
		}
	}
}

// match evaluates a Match line's criteria.
func (e *entry) match(args []string) verdict {
	subjects := map[string]string{
		"host":         e.hostname(),
		"originalhost": e.alias,
		"user":         cmp.Or(e.user(), e.localUser),
		"localuser":    e.localUser,
		"tagged":       e.get("tag"),
	}
	all := yes
	for len(args) > 0 {
		criterion, patterns, joined := strings.Cut(args[0], "=")
		criterion, negated := strings.CutPrefix(strings.ToLower(criterion), "!")
		args = args[1:]
		one := undecided
		switch criterion {
		case "all":
			one = yes
		case "final", "canonical":
			one = verdictOf(e.settled != "")
			e.wantsFinal = e.wantsFinal || criterion == "final" && !negated
		default:
			if !joined && len(args) > 0 {
				patterns, args = args[0], args[1:]
			}
			if subject, ok := subjects[criterion]; ok {
				one = verdictOf(matchList(strings.Split(patterns, ","), subject))
			}
		}
		if negated {
			one = yes - one
		}
		all = min(all, one)
	}
	return all
}

func (e *entry) get(keyword string) string {
	if args := e.values[keyword]; args != nil {
		return args[0]
	}
	return ""
}

func (e *entry) yes(keyword string) bool {
	return strings.EqualFold(e.get(keyword), "yes") || strings.EqualFold(e.get(keyword), "true")
}

func (e *entry) user() string { return cmp.Or(e.namedUser, e.get("user")) }

func (e *entry) hostname() string {
	if e.settled != "" {
		return e.settled
	}
	return strings.NewReplacer("%%", "%", "%h", e.alias).Replace(cmp.Or(e.get("hostname"), "%h"))
}
