package services_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"testing"
)

// With uutils, a sync without -d flushes every filesystem, beside a live etcd. No story can see that.
func TestScriptsSyncOnlyTheirOwnFiles(t *testing.T) {
	wholesale := regexp.MustCompile(`(?m)^[^#\n]*\bsync( [^-]|$).*`)
	root, scripts := os.DirFS("."), 0
	err := fs.WalkDir(root, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(name) != ".sh" {
			return err
		}
		scripts++
		text, err := fs.ReadFile(root, name)
		if line := wholesale.Find(text); line != nil {
			t.Errorf("%s: %s", name, line)
		}
		return err
	})
	if err != nil || scripts == 0 {
		t.Fatalf("read %d scripts: %v", scripts, err)
	}
}
