package machines_test

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pawl/pawl/events"
)

var update = flag.Bool("update", false, "rewrite the transcripts and the diagram")

// TestTranscripts plays each file of testdata. A file is made of paragraphs:
// comments and [commands], then a rule, then what the commands print.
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
			tr := &transcript{sim: newSim(t)}
			tr.watch = tr.printEvent
			var played []string
			for paragraph := range strings.SplitSeq(strings.TrimSpace(string(text)), "\n\n") {
				script, _, _ := strings.Cut(paragraph, rule)
				if output := tr.play(script); output != "" {
					script += rule + output
				}
				played = append(played, script)
			}
			tr.checkReplay()
			golden(t, path, strings.Join(played, "\n\n")+"\n")
		})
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

type transcript struct {
	*sim
	out strings.Builder
	// terse leaves out transitions and waits.
	terse bool
}

func (tr *transcript) play(script string) string {
	tr.out.Reset()
	for line := range strings.Lines(script) {
		words := strings.Fields(line)
		if words[0] == "#" {
			continue
		}
		command := commands[words[0]]
		if command == nil {
			tr.t.Fatalf("no such command: %s", line)
		}
		command(tr, words[1:])
	}
	return tr.out.String()
}

func (tr *transcript) printf(format string, args ...any) { fmt.Fprintf(&tr.out, "\n"+format, args...) }

// story tells the log as a transcript would.
func (s *sim) story() string {
	tr := &transcript{sim: s, terse: true}
	for _, e := range s.log {
		tr.printEvent(e)
	}
	return tr.out.String()
}

func subject(step events.Step, node string) string {
	return strings.TrimSpace(string(step) + " " + node)
}

func (tr *transcript) printEvent(e events.Event) {
	switch data := e.Data.(type) {
	case events.DesiredRefused:
		for _, p := range data.Problems {
			tr.printf("manifest refused: %s: %s", p.Path, p.Message)
		}
	case events.ClusterIdentified:
		tr.printf("cluster is %s", data.CA)
	case events.ClusterForgotten:
		tr.printf("cluster %s is forgotten", data.CA)
	case events.NodeCondemned:
		tr.printf("%s is condemned by %s", e.NodeName, data.Consent)
	case events.NodeMoved:
		if !tr.terse {
			tr.printf("  %s %s -> %s", e.NodeName, data.From, data.To)
		}
	case events.RunBlocked:
		if !tr.terse && len(data.Blockers) > 0 {
			var checks []string
			for _, b := range data.Blockers {
				checks = append(checks, cmp.Or(b.Node, "cluster")+"/"+b.Check)
			}
			tr.printf("  waiting for %s", strings.Join(checks, " "))
		}
	case events.StepStarted:
		tr.printf("start %s", subject(data.Step, e.NodeName))
	case events.StepAttached:
		tr.printf("attach %s", subject(data.Step, e.NodeName))
	case events.StepRejected:
		tr.printf("reject %s: %s: %s", subject(data.Step, e.NodeName), data.Code, data.Reason)
		tr.printBlockers(data.Blockers)
	case events.StepFinished:
		if f := data.Fault; f != nil {
			tr.printf("fault in %s: %s: %s", subject(data.Step, e.NodeName), f.Kind, f.Message)
		}
	case events.RunFinished:
		tr.printResult("run", data.Result)
	}
}

func (tr *transcript) printResult(of string, r events.Result) {
	tr.printf("%s", strings.TrimSuffix(fmt.Sprintf("%s %s: %s", of, r.Outcome, r.Code), ": "))
	tr.printBlockers(r.Blockers)
	for _, f := range r.Failures {
		tr.printf("  %s: %s", subject(f.Step, f.Node), f.Fault.Message)
	}
}

func (tr *transcript) printBlockers(blockers []events.Blocker) {
	for _, b := range blockers {
		tr.printf("  %s/%s: %s\n    fix: %s", cmp.Or(b.Node, "cluster"), b.Check, b.Saw, b.Fix)
	}
}
