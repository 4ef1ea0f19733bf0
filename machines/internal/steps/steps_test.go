package steps

import (
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/looplab/fsm"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/facts"
)

func TestEveryStepIsDeclared(t *testing.T) {
	source, err := os.ReadFile("../../../events/step.go")
	if err != nil {
		t.Fatal(err)
	}
	names := regexp.MustCompile(`Step = "([a-z-]+)"`).FindAllStringSubmatch(string(source), -1)
	if len(names) < len(own) {
		t.Fatalf("found %d steps, and %d are declared", len(names), len(own))
	}
	for _, name := range names {
		d, declared := own[events.Step(name[1])]
		if !declared {
			d = managed[events.Step(name[1])]
		}
		inTable := slices.ContainsFunc(facts.Table, func(row fsm.EventDesc) bool { return row.Name == string(d.event) })
		if len(d.effects) == 0 || d.event != "" && !inTable {
			t.Errorf("%s declares the effects %v and the event %q", name[1], d.effects, d.event)
		}
	}
}
