package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/cmd/pawl/internal/local"
	"github.com/pawl/pawl/cmd/pawl/internal/manifest"
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/stream"
)

var stateFolder = local.Folder{Dir: ".pawl", Log: slog.Default(), Getenv: os.Getenv}

// waitingApply starts an apply, and returns once it is waiting for the dead host.
func waitingApply(t *testing.T) (interrupt func() (code int, stderr string)) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	wait := startApply(ctx, t)
	return func() (int, string) {
		cancel()
		return wait()
	}
}

// startApply is waitingApply for a run that ends by other means.
func startApply(ctx context.Context, t *testing.T) (wait func() (code int, stderr string)) {
	t.Helper()
	progress, errw := io.Pipe()
	exited, rest := make(chan int, 1), make(chan string, 1)
	go func() {
		exited <- run(ctx, []string{"apply", "-y", "--timeout", "1m"}, strings.NewReader(""), io.Discard, errw)
		_ = errw.Close()
	}()
	lines := bufio.NewReader(progress)
	for said := ""; !strings.Contains(said, "waiting for ssh"); {
		line, err := lines.ReadString('\n')
		if said += line; err != nil {
			t.Fatalf("apply ended without waiting:\n%s", said)
		}
	}
	go func() {
		said, _ := io.ReadAll(lines) // the pipe is closed without an error
		rest <- string(said)
	}()
	return func() (int, string) { return <-exited, <-rest }
}

func TestBesideARunningApply(t *testing.T) {
	workspace(t)
	interrupt := waitingApply(t)

	for _, command := range []string{"apply", "reset"} {
		_, stderr := pawl(t, exit.Locked, command, "-y")
		wantText(t, stderr, fmt.Sprintf("another pawl is using the state folder .pawl for a run (process %d)", os.Getpid()))
	}
	status, _ := pawl(t, exit.Done, "status")
	wantText(t, status, "has not finished", "cp1: ssh:")
	history, _ := pawl(t, exit.Done, "audit")
	wantText(t, history, "started by", "waiting")
	pawl(t, exit.Done, "audit", "--verify")
	for _, private := range []string{".pawl", ".pawl/server.json"} {
		if info, err := os.Stat(private); err != nil || info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s is not for its owner alone: %v, %v", private, info, err)
		}
	}

	code, stderr := interrupt()
	if code != exit.Halted {
		t.Errorf("an interrupted apply exits %d, want %d", code, exit.Halted)
	}
	wantText(t, stderr, "the same command finishes the job")
}

func TestApplySupersedesAnInterruptedRun(t *testing.T) {
	workspace(t)
	waitingApply(t)()

	if report := haltedRun(t); report.Outcome != events.Halted {
		t.Errorf("apply reported another run's end: %+v", report.Result)
	}
	history, _ := pawl(t, exit.Done, "audit")
	wantText(t, history, string(events.Superseded))
}

func TestApplyLeavesTheFoldersOtherClustersAlone(t *testing.T) {
	workspace(t)
	text, err := os.ReadFile(manifest.DefaultFile)
	check(t, err)
	// This is what an apply of staging leaves if it is killed as it begins.
	check(t, stateFolder.Own(t.Context(), "prod", func(ctx context.Context, store *local.Store) error {
		_, err := store.Stream.Desire(ctx, "staging", events.Desired{Manifest: strings.Replace(string(text), "prod", "staging", 1)})
		return err
	}))

	haltedRun(t)
	_, stderr := pawl(t, exit.Invalid, "audit", "--cluster", "staging")
	wantText(t, stderr, "no log of a cluster staging, only of prod")
}

func TestApplyTakesNoRequestOfTheFoldersOtherClusters(t *testing.T) {
	workspace(t)
	elsewhere := t.TempDir()
	host := newDeadHost(t, elsewhere)
	text, err := os.ReadFile(filepath.Join(elsewhere, manifest.DefaultFile))
	check(t, err)
	// With a controller alone, staging's run gets as far as asking for a probe.
	check(t, os.Mkdir(".pawl", 0o700))
	check(t, stateFolder.Tell(t.Context(), "staging", func(ctx context.Context, store *local.Store) error {
		if _, err := store.Stream.Desire(ctx, "staging", events.Desired{Manifest: strings.Replace(string(text), "prod", "staging", 1)}); err != nil {
			return err
		}
		return store.Stream.Follow(ctx, "staging", stream.Head{}, func(r stream.Record) bool {
			_, requested := r.Data.(events.ProbeRequested)
			return !requested
		})
	}))

	haltedRun(t)
	if n := host.dials.Load(); n > 0 {
		t.Errorf("staging's host was dialled %d times", n)
	}
}

func TestAnEmptyOnlyDoesNotMeanAll(t *testing.T) {
	workspace(t)
	_, stderr := pawl(t, exit.Invalid, "apply", "-y", "--only", "", "--timeout", "1ms")
	wantText(t, stderr, "--only names no node")
}

func TestTheFirstSignalEndsARunInOrder(t *testing.T) {
	workspace(t)
	wait := startApply(t.Context(), t)

	check(t, syscall.Kill(os.Getpid(), syscall.SIGTERM))
	code, stderr := wait()
	if code != exit.Halted {
		t.Errorf("it exits %d, want %d", code, exit.Halted)
	}
	wantText(t, stderr, "running steps will end, and no more start", "pawl: halted")
}
