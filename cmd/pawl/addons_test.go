package main

import (
	"os"
	"testing"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/cmd/pawl/internal/request"
)

func TestOnlyAnEditOfAnAddonIsLoggedAsAChange(t *testing.T) {
	workspace(t)
	text, err := os.ReadFile("pawl.yaml")
	check(t, err)
	check(t, os.WriteFile("pawl.yaml", append(text, "\naddons: [{name: team, path: team.yaml}]\n"...), 0o600))
	for i, c := range []struct {
		namespace, command string
		generation         int
	}{{"a", "apply", 1}, {"a", "reset", 1}, {"a", "apply", 1}, {"b", "apply", 2}} {
		check(t, os.WriteFile("team.yaml", []byte("{apiVersion: v1, kind: Namespace, metadata: {name: "+c.namespace+"}}"), 0o600))
		if got := pawlJSON[request.Report](t, exit.Halted, c.command, "-y", "--timeout", "1ms").Status.Run.Generation; got != c.generation {
			t.Errorf("run %d has generation %d, want %d", i+1, got, c.generation)
		}
	}
}
