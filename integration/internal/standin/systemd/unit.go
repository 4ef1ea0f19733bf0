package systemd

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/coreos/go-systemd/v22/unit"
)

const (
	adminDir     = "/etc/systemd/system"
	generatorDir = "/run/systemd/generator"
)

// searchPath is where unit files live; the first to hold a name wins.
var searchPath = []string{adminDir, "/run/systemd/system", generatorDir, "/usr/local/lib/systemd/system", "/lib/systemd/system"}

// The values of a unit's LoadState.
const (
	loaded   = "loaded"
	masked   = "masked"
	notFound = "not-found"
	unusable = "bad-setting"
)

// A definition is a unit file merged with its drop-ins.
type definition struct {
	loadState string
	files     []string
	settings  map[string][]string // By "Section.Name".
}

func loadDefinition(name string) definition {
	files := findFiles(name)
	if len(files) == 0 {
		return definition{loadState: notFound}
	}
	if target, _ := os.Readlink(files[0]); target == os.DevNull {
		return definition{loadState: masked, files: files}
	}
	d := definition{loadState: loaded, files: append(files, findFiles(name+".d/*.conf")...)}
	for _, file := range d.files {
		text, err := os.ReadFile(file)
		if err == nil {
			err = d.merge(string(text))
		}
		if err != nil {
			d.loadState = unusable
		}
	}
	if strings.HasSuffix(name, ".service") && len(d.settings["Service.ExecStart"]) != 1 {
		d.loadState = unusable
	}
	return d
}

// findFiles returns the files on the search path that match pattern, one for
// each name and in the order of their names.
func findFiles(pattern string) []string {
	byName := map[string]string{}
	for _, dir := range slices.Backward(searchPath) {
		// A backslash is part of many a swap unit's name.
		found, _ := filepath.Glob(filepath.Join(dir, strings.ReplaceAll(pattern, `\`, `\\`)))
		for _, file := range found {
			byName[filepath.Base(file)] = file
		}
	}
	var files []string
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		files = append(files, byName[name])
	}
	return files
}

// merge adds a file's settings. An empty value clears the earlier ones.
func (d *definition) merge(text string) error {
	options, err := unit.DeserializeOptions(strings.NewReader(text))
	if err != nil {
		return fmt.Errorf("parse unit: %w", err)
	}
	if d.settings == nil {
		d.settings = map[string][]string{}
	}
	for _, o := range options {
		key := o.Section + "." + o.Name
		if o.Value == "" {
			delete(d.settings, key)
		} else {
			d.settings[key] = append(d.settings[key], strings.ReplaceAll(o.Value, "\\\n", " "))
		}
	}
	return nil
}

// value returns a setting that takes one value: the last given.
func (d *definition) value(key string) string {
	if values := d.settings[key]; len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

// list returns a setting that takes words, over any number of lines.
func (d *definition) list(key string) []string {
	return splitWords(strings.Join(d.settings[key], " "))
}
