package machines_test

import (
	"flag"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/integration/sim"
	"github.com/pawl/pawl/machines"
)

var update = flag.Bool("update", false, "rewrite the transcripts and the diagram")

// TestTranscripts plays each file of testdata. A file is made of paragraphs:
// comments and commands for a [sim.Transcript], then a rule, then what the commands print.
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
			tr := sim.NewTranscript()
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
			checkLog(t, tr)
		})
	}
}

// checkLog requires what only this package can see: that each transition is a row
// of the table, and that a replay gives the live state, field for field.
func checkLog(t *testing.T, tr *sim.Transcript) {
	for _, e := range tr.Log() {
		if m, ok := e.Data.(events.NodeMoved); ok && !machines.IsRow(m) {
			t.Errorf("%s moved from %s to %s, which the table does not allow", e.NodeName, m.From, m.To)
		}
	}
	if live, replayed := tr.States(); !reflect.DeepEqual(live.Derive(), replayed.Derive()) {
		t.Errorf("replay differs from the live state:\nreplayed %+v\nlive     %+v", replayed, live)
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
