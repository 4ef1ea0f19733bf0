package sim

import (
	"flag"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "rewrite the transcripts")

// TestTranscripts plays each file of testdata. A file is made of paragraphs:
// comments and commands for a [Transcript], then a rule, then what the commands print.
func TestTranscripts(t *testing.T) {
	const rule = "\n----"
	paths, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no transcripts: %v", err)
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txt"), func(t *testing.T) {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			tr := NewTranscript()
			var played []string
			for paragraph := range strings.SplitSeq(strings.TrimSpace(string(text)), "\n\n") {
				script, _, _ := strings.Cut(paragraph, rule)
				output, err := tr.Play(script)
				if err != nil {
					t.Fatalf("%s%s%s\n%v", script, rule, output, err)
				}
				if output != "" {
					script += rule + output
				}
				played = append(played, script)
			}
			golden(t, path, strings.Join(played, "\n\n")+"\n")
			requireExactReplay(t, tr)
		})
	}
}

// requireExactReplay requires that a replay through JSON gives the live state, field for field. Its cache is filled on first use.
func requireExactReplay(t *testing.T, tr *Transcript) {
	everyField := gocmp.Exporter(func(reflect.Type) bool { return true })
	butTheCache := gocmp.FilterPath(func(p gocmp.Path) bool { return p.Last().String() == ".cache" }, gocmp.Ignore())
	tr.state.Verify() // as the replay does
	if diff := gocmp.Diff(tr.state, tr.replay(0), everyField, butTheCache); diff != "" {
		t.Errorf("a replay differs from the live state (-live +replayed):\n%s", diff)
	}
}

// golden requires that a file holds got, or under -update makes it so.
func golden(t *testing.T, path, got string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	const end = "\n(end of file)"
	gotLines, wantLines := strings.Split(got+end, "\n"), strings.Split(string(want)+end, "\n")
	for i := range min(len(gotLines), len(wantLines)) {
		if gotLines[i] != wantLines[i] {
			t.Fatalf("%s:%d:\n got: %s\nwant: %s\nrun with -update, and read the diff", path, i+1, gotLines[i], wantLines[i])
		}
	}
}
