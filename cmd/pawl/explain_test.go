package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
)

func TestExplainTellsHowANodeCameToItsState(t *testing.T) {
	sampleWorkspace(t)
	out, _ := pawl(t, exit.Done, "explain", "W1", "--cluster", history(t)[0].Cluster)
	story := `(?s)^w1 is healthy: .* started by .*join requested: .*join succeeded.*joined -> healthy.*What comes next: nothing that the log`
	if !regexp.MustCompile(story).MatchString(out) || strings.Contains(out, "init requested") {
		t.Errorf("got:\n%s", out)
	}
}
