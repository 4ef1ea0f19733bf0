package stories

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/integration/internal/sim"
)

// A story's twin is testdata/model/STORY.txt: a script for the simulation, a
// rule, and what each node goes through. The model and the lab must both give that.
const (
	twins = "testdata/model"
	rule  = "----\n"
)

var update = flag.Bool("update", false, "rewrite the twins' transitions from the model")

func TestTheModelTellsTheSameStories(t *testing.T) {
	files, err := filepath.Glob(twins + "/*.txt")
	if err != nil || len(files) == 0 {
		t.Fatalf("found no twins: %v", err)
	}
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txt"), func(t *testing.T) {
			script, want, err := readTwin(file)
			if err != nil {
				t.Fatal(err)
			}
			model := sim.NewTranscript()
			if output, err := model.Play(script); err != nil {
				t.Fatalf("%s\n%v", output, err)
			}
			got := transitions(model.Log())
			if *update {
				err = os.WriteFile(file, []byte(script+rule+got), 0o644)
			} else if got != want {
				err = fmt.Errorf("the model gives:\n%s\nand the lab gave:\n%s", got, want)
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
}

func readTwin(file string) (script, transitions string, err error) {
	text, err := os.ReadFile(file)
	script, transitions, _ = strings.Cut(string(text), rule)
	return script, transitions, err
}

// transitions has a line for each node: its states in order, and in brackets its steps.
func transitions(log []events.Event) string {
	lives := map[string][]string{}
	for _, e := range log {
		life := lives[e.NodeName]
		switch data := e.Data.(type) {
		case events.NodeMoved:
			// Whether a probe catches a passing outage of the API is a matter of timing.
			if n := len(life); data.To == events.Healthy && n > 1 && life[n-1] == string(events.Unhealthy) && life[n-2] == string(events.Healthy) {
				lives[e.NodeName] = life[:n-1]
			} else {
				lives[e.NodeName] = append(life, string(data.To))
			}
		case events.StepStarted:
			if e.NodeName != "" {
				lives[e.NodeName] = append(life, "["+string(data.Step)+"]")
			}
		}
	}
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(lives)) {
		fmt.Fprintf(&text, "%s: %s\n", name, strings.Join(lives[name], " "))
	}
	// A new Node is labelled as soon as it is seen, which may be before it is Ready.
	return strings.ReplaceAll(text.String(), "joined [label] healthy", "joined healthy [label]")
}
