package main

import (
	"strings"
	"testing"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
)

func TestAShellCompletesTheNodesOfTheLog(t *testing.T) {
	sampleWorkspace(t)
	if out, _ := pawl(t, exit.Done, "__complete", "audit", "--cluster", history(t)[0].Cluster, "--node", "c"); !strings.HasPrefix(out, "cp1\n:") {
		t.Errorf("got %q", out)
	}
}
