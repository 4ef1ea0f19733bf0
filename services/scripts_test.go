package services_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"mvdan.cc/sh/v3/syntax"
)

// The scripted hosts parse each program as it is sent. This also covers the
// scripts that no story reaches: whole files of whole lines stay bash however
// they are joined.
func TestEveryScriptIsBashAndCanBeJoinedToAnother(t *testing.T) {
	var found int
	check(t, filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".sh" {
			return err
		}
		found++
		script, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		if !bytes.HasSuffix(script, []byte("\n")) || bytes.HasSuffix(script, []byte("\\\n")) {
			t.Errorf("the last line of %s would run into the next script", path)
		}
		if _, err := syntax.NewParser().Parse(bytes.NewReader(script), path); err != nil {
			t.Error(err)
		}
		return nil
	}))
	if found == 0 {
		t.Error("there are no scripts here")
	}
}
