package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/events"
)

func (p *process) get(path string) string {
	p.t.Helper()
	response, err := http.Get("http://" + p.address() + path)
	check(p.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	check(p.t, err)
	return string(body)
}

// refusals sends garbage, and returns the answers that are announced.
func refusals(t *testing.T, conn *nats.Conn, clusters ...string) (answers []events.Event) {
	t.Helper()
	sub, err := conn.SubscribeSync("pawl.stored.*.desired.refused")
	check(t, err)
	for _, cluster := range clusters {
		check(t, conn.Publish(events.DesiredSubject(cluster), []byte("garbage")))
	}
	for range clusters {
		var e events.Event
		msg, err := sub.NextMsg(time.Minute)
		check(t, err)
		check(t, e.UnmarshalJSON(msg.Data))
		answers = append(answers, e)
	}
	return answers
}

func TestGarbageLeavesNoClusterAndAFloodIsCut(t *testing.T) {
	workspace(t)
	conn := newBus(t).connect()
	p := serveAll(t)
	haltedRun(t)
	for _, e := range refusals(t, conn, "junk1", "junk2") {
		if e.Sequence != 0 || len(e.Data.(events.DesiredRefused).Problems) == 0 {
			t.Errorf("the answer is %+v", e)
		}
	}

	var stored, dropped int
	for _, e := range refusals(t, conn, strings.Fields(strings.Repeat("prod ", 400))...) {
		if e.Data.(events.DesiredRefused).Code == events.OverQuota {
			dropped++
		} else if e.Sequence > 0 {
			stored++
		}
	}
	if stored < 199 || dropped < 100 || stored+dropped != 400 {
		t.Errorf("%d refusals were stored, and %d messages dropped", stored, dropped)
	}
	pawl(t, exit.Done, "pause", "--timeout", "1s")

	check(t, os.Remove("pawl.yaml"))
	fleet, _ := pawl(t, exit.Done, "status")
	if metrics := p.get("/metrics"); strings.Contains(fleet+metrics, "junk") || !strings.Contains(metrics, fmt.Sprint("pawl_over_quota_total ", dropped)) {
		t.Errorf("the fleet is\n%s\nand the metrics\n%s", fleet, metrics)
	}
}

func TestOldRunsAreArchivedWithTheChainIntact(t *testing.T) {
	workspace(t)
	conn := newBus(t).connect()
	p := serveAll(t)
	first := haltedRun(t)
	refusals(t, conn, strings.Fields(strings.Repeat("prod ", 120))...)
	haltedRun(t)
	before, _ := pawl(t, exit.Done, "status", "--cluster", "prod", "-o", "json")

	check(t, os.Mkdir("old", 0o700))
	out, _ := pawl(t, exit.Done, "log", "archive", "old", "--before", "1h")
	wantText(t, out, "nothing was archived")
	pawl(t, exit.Done, "log", "archive", "old", "--before", "0s")
	files, err := filepath.Glob("old/prod.*.jsonl")
	if err != nil || len(files) != 1 {
		t.Fatalf("the archives are %q, with error %v", files, err)
	}
	archive := pawlJSON[verified](t, exit.Done, "audit", "--verify", "--file", files[0], "--head", first.Head.Hash)
	if live := pawlJSON[verified](t, exit.Done, "audit", "--verify"); live.Archived == nil || live.Archived.Hash != archive.Hash {
		t.Errorf("the archive ends at %+v, and the log is %+v", archive, live)
	}

	_, stderr := pawl(t, exit.Failed, "log", "import", files[0])
	wantText(t, stderr, "nothing can be put before")
	pawl(t, exit.Done, "audit", "--node", first.Status.Nodes[0].Address)

	p.stopsCleanly()
	serveAll(t)
	if after, _ := pawl(t, exit.Done, "status", "--cluster", "prod", "-o", "json"); after != before {
		t.Errorf("the status was\n%s\nand is\n%s", before, after)
	}
	haltedRun(t)
	rest, _ := pawl(t, exit.Done, "log", "export")
	check(t, os.WriteFile("whole.jsonl", []byte(readFile(t, files[0])+rest), 0o600))
	out, _ = pawl(t, exit.Done, "audit", "--runs", "--file", "whole.jsonl")
	if whole := pawlJSON[verified](t, exit.Done, "audit", "--verify", "--file", "whole.jsonl"); whole.Archived != nil || strings.Count(out, "halted") != 3 {
		t.Errorf("together they are %+v, with the runs\n%s", whole, out)
	}
}

func TestAnArchiveAfterAFailedPurgeReplacesTheFirst(t *testing.T) {
	const purge = "$JS.API.STREAM.PURGE.PAWL_LOG"
	workspace(t)
	bus := newBus(t)
	// Each time a new controller, whose quota is whole, logs enough for a snapshot.
	grow := func() {
		p := serveAll(t)
		haltedRun(t)
		refusals(t, bus.connect(), strings.Fields(strings.Repeat("prod ", 150))...)
		haltedRun(t)
		p.stopsCleanly()
	}
	onlyArchive := func() verified {
		files, err := filepath.Glob("prod.*.jsonl")
		if err != nil || len(files) != 1 {
			t.Fatalf("the archives are %q, with error %v", files, err)
		}
		return pawlJSON[verified](t, exit.Done, "audit", "--verify", "--file", files[0])
	}

	grow()
	check(t, bus.GlobalAccount().AddMapping(purge, "nobody"))
	pawl(t, exit.Failed, "log", "archive", ".", "--before", "0s")
	first := onlyArchive()

	grow()
	bus.GlobalAccount().RemoveMapping(purge)
	pawl(t, exit.Done, "log", "archive", ".", "--before", "0s")
	second, live := onlyArchive(), pawlJSON[verified](t, exit.Done, "audit", "--verify")
	if second.Hash == first.Hash || second.Archived != nil || live.Archived == nil || live.Archived.Hash != second.Hash {
		t.Errorf("the archive was %+v and is %+v, and the log is %+v", first, second, live)
	}
}

func TestADamagedLogIsSetAsideWhileTheServicesRun(t *testing.T) {
	workspace(t)
	conn := newBus(t).connect()
	p := serveAll(t, "--watch", "1s")
	haltedRun(t)
	export, _ := pawl(t, exit.Done, "log", "export")
	_, stderr := pawl(t, exit.Invalid, "log", "set-aside", "damaged.jsonl", "--cluster", "prod")
	wantText(t, stderr, "is not damaged")

	again, _, _ := bytes.Cut([]byte(export), []byte("\n"))
	_, err := conn.Request("pawl.log.prod.run.started", again, time.Minute)
	check(t, err)
	_, stderr = pawl(t, exit.Failed, "apply", "-y")
	wantText(t, stderr, "is damaged", "pawl log set-aside")
	pawl(t, exit.Done, "log", "set-aside", "damaged.jsonl", "--cluster", "prod")
	if kept := readFile(t, "damaged.jsonl"); !strings.HasPrefix(kept, export) || !strings.HasSuffix(kept, string(again)+"\n") {
		t.Errorf("the file has\n%s", kept)
	}
	report := haltedRun(t)
	if runs, _ := pawl(t, exit.Done, "audit", "--runs"); strings.Count(runs, "halted") != 1 || !strings.Contains(runs, report.Status.Run.ID) {
		t.Errorf("the new log has\n%s", runs)
	}
	p.answers("/metrics", `pawl_log_damaged{cluster="prod"} 0`)

	refusals(t, conn, strings.Fields(strings.Repeat("prod ", 120))...)
	pawl(t, exit.Done, "log", "archive", ".", "--before", "0s")
	files, err := filepath.Glob("prod.*.set-aside")
	if err != nil || len(files) != 1 {
		t.Fatalf("what was set aside is in %q, with error %v", files, err)
	}
	wantText(t, readFile(t, files[0]), export, "pawl.log.set-aside.v1")
}
