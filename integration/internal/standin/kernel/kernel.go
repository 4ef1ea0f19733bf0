// Package kernel stands in for the programs that read and change a kernel's
// modules, parameters, swap and clock. Containers share the real kernel, so
// each lab host keeps a state of its own under /run, which a boot empties.
package kernel

import (
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A table is a folder with a file for each key, so writers need no lock.
type table string

const (
	modules    table = "/run/lab/modules"
	parameters table = "/run/lab/sysctl"
	swaps      table = "/run/lab/swaps"
)

func (t table) file(key string) string { return filepath.Join(string(t), url.PathEscape(key)) }

func (t table) get(key string) (string, bool) {
	value, err := os.ReadFile(t.file(key))
	return string(value), err == nil
}

func (t table) set(key, value string) error {
	if err := os.MkdirAll(string(t), 0o755); err != nil {
		return err
	}
	return os.WriteFile(t.file(key), []byte(value), 0o644)
}

func (t table) remove(key string) error {
	if err := os.Remove(t.file(key)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (t table) keys() []string {
	entries, _ := os.ReadDir(string(t)) // No folder, no keys.
	var keys []string
	for _, entry := range entries {
		if key, err := url.PathUnescape(entry.Name()); err == nil {
			keys = append(keys, key)
		}
	}
	return keys
}

// Boot loads the modules and then sets the parameters that the host's files
// ask for.
func Boot() error {
	var errs []error
	for _, file := range configFiles("modules-load.d") {
		text, err := os.ReadFile(file)
		errs = append(errs, err)
		for _, name := range configLines(string(text)) {
			errs = append(errs, loadModule(name))
		}
	}
	return errors.Join(append(errs, Sysctl([]string{"--quiet", "--system"}))...)
}

// configFiles lists the *.conf files of a drop-in folder in the order of their
// names. One under /etc hides its namesake under /usr/lib.
func configFiles(folder string) []string {
	var files []string
	for _, root := range []string{"/etc", "/run", "/usr/lib"} {
		found, _ := filepath.Glob(filepath.Join(root, folder, "*.conf")) // The pattern is well formed.
		files = append(files, found...)
	}
	byName := func(a, b string) int { return strings.Compare(filepath.Base(a), filepath.Base(b)) }
	slices.SortStableFunc(files, byName)
	return slices.CompactFunc(files, func(a, b string) bool { return byName(a, b) == 0 })
}

// configLines returns the lines that are neither blank nor comments.
func configLines(text string) []string {
	var lines []string
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' && line[0] != ';' {
			lines = append(lines, line)
		}
	}
	return lines
}
