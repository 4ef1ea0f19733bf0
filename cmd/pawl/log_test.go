package main

import (
	"os"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
)

func export(t *testing.T, file string, flags ...string) string {
	t.Helper()
	log, _ := pawl(t, exit.Done, append([]string{"log", "export"}, flags...)...)
	check(t, os.WriteFile(file, []byte(log), 0o600))
	return log
}

func TestALogMovesFromALaptopToAServerAndBack(t *testing.T) {
	workspace(t)
	haltedRun(t)
	first := export(t, "first.jsonl")

	newBus(t)
	if report := pawlJSON[importReport](t, exit.Done, "log", "import", "first.jsonl"); report.Added != strings.Count(first, "\n") {
		t.Errorf("the import reports %+v", report)
	}
	serveAll(t)
	head := haltedRun(t).Head
	second := export(t, "second.jsonl")
	if !strings.HasPrefix(second, first) {
		t.Errorf("the server's log does not go on from the laptop's:\n%s", second)
	}

	if report := pawlJSON[importReport](t, exit.Done, "log", "import", "second.jsonl", "--state", ".pawl"); report.Added != strings.Count(second, "\n")-strings.Count(first, "\n") {
		t.Errorf("the import reports %+v", report)
	}
	pawl(t, exit.Done, "audit", "--state", ".pawl", "--verify", "--head", head.Hash)
}

// This is the procedure of docs/log-upkeep.md.
func TestTheStreamIsMadeAnew(t *testing.T) {
	workspace(t)
	js, err := jetstream.New(newBus(t).connect())
	check(t, err)
	services := serveAll(t)
	head := haltedRun(t).Head

	services.stopsCleanly()
	export(t, "prod.jsonl", "--cluster", "prod")
	check(t, js.DeleteStream(t.Context(), "PAWL_LOG"))
	check(t, js.DeleteKeyValue(t.Context(), "pawl-heads"))
	pawl(t, exit.Done, "log", "import", "prod.jsonl")
	serveAll(t)
	haltedRun(t)
	pawl(t, exit.Done, "audit", "--verify", "--head", head.Hash)
}
