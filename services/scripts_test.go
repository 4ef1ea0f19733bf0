package services_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"mvdan.cc/sh/v3/syntax"
)

// everyScript returns the text of the services' scripts, by path.
func everyScript(t *testing.T) map[string][]byte {
	t.Helper()
	scripts := map[string][]byte{}
	check(t, filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		if err == nil && filepath.Ext(path) == ".sh" {
			scripts[path], err = os.ReadFile(path)
		}
		return err
	}))
	if len(scripts) == 0 {
		t.Fatal("there are no scripts here")
	}
	return scripts
}

// The scripted hosts parse each program as it is sent. This also covers the
// scripts that no story reaches: whole files of whole lines stay bash however
// they are joined.
func TestEveryScriptIsBashAndCanBeJoinedToAnother(t *testing.T) {
	for path, script := range everyScript(t) {
		if !bytes.HasSuffix(script, []byte("\n")) || bytes.HasSuffix(script, []byte("\\\n")) {
			t.Errorf("the last line of %s would run into the next script", path)
		}
		if _, err := syntax.NewParser().Parse(bytes.NewReader(script), path); err != nil {
			t.Error(err)
		}
	}
}

// With uutils, a sync without -d flushes every filesystem, beside a live etcd. No story can see that.
func TestScriptsSyncOnlyTheirOwnFiles(t *testing.T) {
	wholesale := regexp.MustCompile(`(?m)^[^#\n]*\bsync( [^-]|$).*`)
	for path, script := range everyScript(t) {
		if line := wholesale.Find(script); line != nil {
			t.Errorf("%s: %s", path, line)
		}
	}
}
