package desired_test

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

var update = flag.Bool("update", false, "rewrite the expected problems and the JSON Schema")

// golden compares got with the file at path, or with -update writes it there.
func golden(t *testing.T, path string, got []byte) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, got, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if string(got) != readFile(t, path) {
		t.Errorf("%s is out of date: run go test ./events/desired -update, and review the diff", path)
	}
}

// Each case in the archive is a manifest, a line of equals signs, and its problems.
func TestProblems(t *testing.T) {
	const path, rule = "testdata/problems.txtar", "====\n"
	archive := txtar.Parse([]byte(readFile(t, path)))
	for i, file := range archive.Files {
		t.Run(file.Name, func(t *testing.T) {
			manifest, want, _ := strings.Cut(string(file.Data), rule)
			got := problems(t, []byte(manifest)).Error() + "\n"
			if got != want && !*update {
				t.Errorf("got:\n%swant:\n%s", got, want)
			}
			archive.Files[i].Data = []byte(manifest + rule + got)
		})
	}
	golden(t, path, txtar.Format(archive))
}

func TestProblemsAreCapped(t *testing.T) {
	ps := problems(t, []byte(minimal+"workers:\n"+strings.Repeat("- address: -a\n", 500)))
	if last := ps[len(ps)-1].Message; len(ps) != 101 || !strings.Contains(last, "first 100") {
		t.Errorf("got %d problems ending in %q, want 100 and a note", len(ps), last)
	}
}
