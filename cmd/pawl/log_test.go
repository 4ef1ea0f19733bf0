package main

import (
	"os"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/events"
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

// This is the procedure of docs/serve.md.
func TestADamagedLogIsSetAsideOnAServer(t *testing.T) {
	workspace(t)
	js, err := jetstream.New(newBus(t).connect())
	check(t, err)
	services := serveAll(t)
	head := haltedRun(t).Head
	_, err = js.Publish(t.Context(), "pawl.log.dev.run.started", []byte(`{"specversion":"1.0","id":"1","source":"x","type":"y","cluster":"dev","sequence":"7"}`))
	check(t, err)
	_, err = js.Publish(t.Context(), events.DesiredSubject("dev"), []byte("junk"))
	check(t, err)
	services.answers("/metrics", `pawl_log_damaged{cluster="dev"} 1`)
	_, stderr := pawl(t, exit.Failed, "audit", "--cluster", "dev")
	wantText(t, stderr, "damaged at event 1", "docs/serve.md")

	services.stopsCleanly()
	export(t, "prod.jsonl", "--cluster", "prod")
	check(t, js.DeleteStream(t.Context(), "PAWL_LOG"))
	check(t, js.DeleteKeyValue(t.Context(), "pawl-heads"))
	pawl(t, exit.Done, "log", "import", "prod.jsonl")
	serveAll(t).prints(`"msg":"manifest refused","service":"controller","cluster":"dev"`)
	haltedRun(t)
	pawl(t, exit.Done, "audit", "--verify", "--head", head.Hash)
}
