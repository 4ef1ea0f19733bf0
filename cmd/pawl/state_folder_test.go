package main

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/cmd/pawl/internal/local"
	"github.com/pawl/pawl/events"
)

// A command's last event is the one most easily lost without trace.
func TestALogCutShortAfterAnyCommandFailsToVerify(t *testing.T) {
	for name, command := range map[string]func(*testing.T){
		"apply":                      func(t *testing.T) { haltedRun(t) },
		"pause":                      func(t *testing.T) { pawl(t, exit.Done, "pause") },
		"an apply that is cut short": func(t *testing.T) { waitingApply(t)() },
	} {
		t.Run(name, func(t *testing.T) {
			workspace(t)
			haltedRun(t)
			command(t)
			block := readFile(t, logBlock)
			check(t, os.WriteFile(logBlock, []byte(block[:len(block)-20]), 0o600))
			_, stderr := pawl(t, exit.Failed, "audit", "--verify")
			wantText(t, stderr, "it once reached event")
		})
	}
}

func TestAReaderOutlastsTheRunBesideIt(t *testing.T) {
	workspace(t)
	interrupt := waitingApply(t)
	a := newApp(nil, io.Discard, io.Discard)
	a.store.Dir, a.cluster = ".pawl", "prod"
	var visits int
	check(t, a.store.Visit(t.Context(), func(ctx context.Context, store *local.Store) error {
		if visits++; visits == 1 {
			interrupt()
		}
		return a.showLogged(ctx, store)
	}))
	if visits != 1 {
		t.Errorf("it began %d times", visits)
	}
}

func TestAnAuditThatNobodyReadsHoldsUpNoRun(t *testing.T) {
	workspace(t)
	haltedRun(t)
	t.Setenv("TMPDIR", t.TempDir())
	pager, out := io.Pipe()
	exited := make(chan int)
	go func() { exited <- run(t.Context(), []string{"audit", "-v"}, strings.NewReader(""), out, io.Discard) }()
	_, err := pager.Read(make([]byte, 1))
	check(t, err)

	haltedRun(t)
	if left, err := os.ReadDir(os.TempDir()); len(left) > 0 || err != nil {
		t.Errorf("closing the pager would leave %v behind: %v", left, err)
	}
	check(t, pager.Close())
	<-exited
}

// What writes nothing also works where it may not write.
func TestReadersWriteNothingInTheStateFolder(t *testing.T) {
	workspace(t)
	haltedRun(t)
	check(t, os.Remove(".pawl/store.lock"))
	changed := func() map[string]time.Time {
		times := map[string]time.Time{}
		check(t, filepath.Walk(".pawl", func(path string, info fs.FileInfo, err error) error {
			if err == nil {
				times[path] = info.ModTime()
			}
			return err
		}))
		return times
	}
	before := changed()
	for _, args := range [][]string{{"status"}, {"plan"}, {"audit", "--verify"}, {"explain", "cp1"}, {"log", "export"}} {
		pawl(t, exit.Done, args...)
	}
	if after := changed(); !reflect.DeepEqual(before, after) {
		t.Errorf("the folder was\n%v\nand is now\n%v", before, after)
	}
}

func TestAFullStateFolderEndsTheRunAndLosesNothing(t *testing.T) {
	workspace(t)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	// The log passes this size while the run waits for its host. TestMain has put pawl on the path.
	out, err := exec.CommandContext(ctx, "sh", "-c", "ulimit -f 16 && exec pawl apply -y --timeout 1h").CombinedOutput()
	if exited, ok := errors.AsType[*exec.ExitError](err); !ok || exited.ExitCode() != exit.Failed {
		t.Fatalf("it ended with %v:\n%s", err, out)
	}
	wantText(t, string(out), "waiting for ssh", "the state folder .pawl is full", "the same command finishes the job")

	pawl(t, exit.Done, "audit", "--verify")
	if report := haltedRun(t); report.Outcome != events.Halted {
		t.Errorf("the next run ended as %+v", report.Result)
	}
}
