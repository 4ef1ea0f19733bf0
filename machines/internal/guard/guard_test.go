package guard

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/events"
)

func TestTheGuardKnowsNoStepByName(t *testing.T) {
	declared, err := os.ReadFile("../../../events/step.go")
	if err != nil {
		t.Fatal(err)
	}
	names := regexp.MustCompile(`(?m)^\t(\w+) +Step = ("[a-z-]+")`).FindAllStringSubmatch(string(declared), -1)
	files, _ := filepath.Glob("*.go") // the pattern is well formed
	if len(names) == 0 || len(files) == 0 {
		t.Fatalf("found %d steps and %d files", len(names), len(files))
	}
	for _, file := range files {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range names {
			if regexp.MustCompile(`events\.` + name[1] + `\b|[!=]= ` + name[2]).Match(source) {
				t.Errorf("%s names the step %s", file, name[2])
			}
		}
	}
}

func TestAnActionWithNoEffectsGetsNoPermit(t *testing.T) {
	permit, shut := Check(nil, Action{Title: "improvise"})
	if !shut.Names("declaration") {
		t.Errorf("got %v, want a blocker about its declaration", shut)
	}
	defer func() {
		if recover() == nil {
			t.Error("its permit started a step")
		}
	}()
	permit.Grant(events.StepRef{})
}

func TestTheManualExplainsEachRuleAndException(t *testing.T) {
	page, err := os.ReadFile("../../../docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(page), "### Rules")
	section, _, _ = strings.Cut(section, "\n## ")
	var want, got []string
	for _, r := range rules {
		want = append(want, r.name)
	}
	for _, e := range exceptions {
		for _, lifted := range e.lifts {
			if !slices.ContainsFunc(rules, func(r rule) bool { return r.name == lifted }) {
				t.Errorf("%s lifts %s, which is no rule", e.name, lifted)
			}
		}
		want = append(want, e.name)
	}
	for _, row := range regexp.MustCompile("(?m)^\\| `([a-z-]+)` \\|").FindAllStringSubmatch(section, -1) {
		got = append(got, row[1])
	}
	if !slices.Equal(got, want) {
		t.Errorf("the page has\n%v\nand the guard\n%v", got, want)
	}
}
