package main

import (
	"archive/zip"
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/stream"
)

// sampleWorkspace has a state folder of format 1, in which cp1 and w1 went from
// blank to healthy. Logs outlive releases, so once the format is in use this
// file never changes. It was made with
//
//	go test ./services -run BlankHosts -sample "$PWD/cmd/pawl/testdata/format1.zip"
func sampleWorkspace(t *testing.T) *deadHost {
	t.Helper()
	sample, err := zip.OpenReader("testdata/format1.zip")
	check(t, err)
	defer func() { check(t, sample.Close()) }()
	host := workspace(t)
	check(t, os.CopyFS(".pawl", sample))
	return host
}

func history(t *testing.T, flags ...string) (log []events.Event) {
	t.Helper()
	out, _ := pawl(t, exit.Done, append([]string{"audit", "-o", "json"}, flags...)...)
	for line := range strings.Lines(out) {
		var e events.Event
		check(t, json.Unmarshal([]byte(line), &e))
		log = append(log, e)
	}
	return log
}

// move finds the event in which w1 came to a state.
func move(t *testing.T, log []events.Event, to events.NodeState) events.Event {
	t.Helper()
	i := slices.IndexFunc(log, func(e events.Event) bool {
		moved, ok := e.Data.(events.NodeMoved)
		return ok && e.NodeName == "w1" && moved.To == to
	})
	if i < 0 {
		t.Fatalf("w1 never became %s", to)
	}
	return log[i]
}

func number(e events.Event) string { return strconv.FormatUint(e.Sequence, 10) }

func TestAStateFolderOfFormat1ReplaysWhole(t *testing.T) {
	host := sampleWorkspace(t)
	log := history(t)
	if head := pawlJSON[stream.Head](t, exit.Done, "audit", "--verify"); head.Sequence != uint64(len(log)) {
		t.Errorf("the head is %+v, and the history has %d events", head, len(log))
	}
	for _, e := range log {
		if _, unknown := e.Data.(events.Unknown); unknown {
			t.Errorf("event %d, a %s, is no longer understood", e.Sequence, e.Data.Type())
		}
	}
	end, _ := pawl(t, exit.Done, "audit", "--at", strconv.Itoa(len(log)))
	wantText(t, end, "Cluster prod is healthy; etcd has 1 voter.", "control-plane  healthy  1.34.3", "worker         healthy  1.34.3")
	if host.dials.Load() > 0 {
		t.Error("audit connected to a host")
	}

	// It can also be written to.
	if report := haltedRun(t); report.Head.Sequence <= uint64(len(log)) {
		t.Errorf("a new run ended at %+v", report.Head)
	}
}

func TestAuditSelectsEvents(t *testing.T) {
	sampleWorkspace(t)
	log := history(t)
	joined := move(t, log, events.Joined)
	ofW1 := func(e events.Event) bool { return e.Node == joined.Node }
	late := func(e events.Event) bool { return e.Sequence >= joined.Sequence }
	at := joined.Time.Truncate(time.Millisecond)

	for flags, selects := range map[string]func(events.Event) bool{
		"--node W1":                              ofW1,
		"--node 10.0.0.12":                       ofW1,
		"--node " + joined.Node:                  ofW1,
		"--since " + number(joined):              late,
		"--node w1 --since " + number(joined):    func(e events.Event) bool { return ofW1(e) && late(e) },
		"--since " + at.Format(time.RFC3339Nano): func(e events.Event) bool { return !e.Time.Before(at) },
		"--since 2020-01-01":                     func(events.Event) bool { return true },
		"--since 9999-01-01":                     func(events.Event) bool { return false },
	} {
		var want []events.Event
		for _, e := range log {
			if selects(e) {
				want = append(want, e)
			}
		}
		if got := history(t, strings.Fields(flags)...); !reflect.DeepEqual(got, want) {
			t.Errorf("audit %s shows %d events, want %d others", flags, len(got), len(want))
		}
	}
}

func TestAuditShowsTheStateAtAMoment(t *testing.T) {
	sampleWorkspace(t)
	log := history(t)
	joined, healthy := move(t, log, events.Joined), move(t, log, events.Healthy)

	for moment, want := range map[string]events.NodeState{
		fmt.Sprint(joined.Sequence - 1): events.Initialized,
		number(joined):                  events.Joined,
		// As the history prints it.
		healthy.Time.Format("2006-01-02T15:04:05.000Z"): events.Healthy,
	} {
		status := pawlJSON[events.Status](t, exit.Done, "audit", "--node", "w1", "--at", moment)
		if len(status.Nodes) != 1 || status.Nodes[0].State != want {
			t.Errorf("at %s the nodes are %+v, want w1 alone and %s", moment, status.Nodes, want)
		}
	}
}

func TestOnlyAPrintedHeadShowsThatTheFolderWasRolledBack(t *testing.T) {
	workspace(t)
	first := haltedRun(t).Head.Hash
	check(t, os.CopyFS("backup", os.DirFS(".pawl")))
	second := haltedRun(t).Head.Hash

	for _, head := range []string{first, second, strings.ToUpper(second[:12])} {
		out, _ := pawl(t, exit.Done, "audit", "--verify", "--head", head)
		wantText(t, out, "is whole", second)
	}
	pawl(t, exit.Done, "audit", "--state", "backup", "--verify")
	_, stderr := pawl(t, exit.Failed, "audit", "--state", "backup", "--verify", "--head", second)
	wantText(t, stderr, "shortened or replaced")
}

func TestTheCriticalPathCoversTheRun(t *testing.T) {
	sampleWorkspace(t)
	out, _ := pawl(t, exit.Done, "audit", "--critical-path", "--at", number(move(t, history(t), events.Healthy)), "-o", "json")
	var report pathReport
	check(t, json.Unmarshal([]byte(out), &report))
	at, steps := report.Start, ""
	for _, span := range report.Path {
		if !span.Start.Equal(at) {
			t.Errorf("%+v does not begin at %v", span, at)
		}
		at, steps = span.End, steps+" "+span.What
	}
	if !at.Equal(report.End) || !regexp.MustCompile(`prepare .* init .* join `).MatchString(steps) {
		t.Errorf("the path is%s, and ends %v before the run", steps, report.End.Sub(at))
	}
	if page, _ := pawl(t, exit.Done, "audit", "-o", "html"); !strings.Contains(page, `title="w1: join, `) {
		t.Errorf("the page has no join:\n%s", page)
	}
	pawl(t, exit.Invalid, "audit", "-o", "html", "--since", "1s")
}
