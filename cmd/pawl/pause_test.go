package main

import (
	"context"
	"os"
	"strings"
	"testing"

	"github.com/pawl/pawl/cmd/pawl/internal/local"
	"github.com/pawl/pawl/events"
)

func wantPaused(t *testing.T, want bool) {
	t.Helper()
	log := history(t)
	status := pawlJSON[events.Status](t, exitDone, "audit", "--at", number(log[len(log)-1]))
	if (status.Paused != nil) != want {
		t.Errorf("the pause is %+v, and paused should be %v", status.Paused, want)
	}
}

func TestAPauseOutlastsRuns(t *testing.T) {
	workspace(t)
	haltedRun(t)

	pawl(t, exitDone, "pause", "--reason", "storage maintenance")
	haltedRun(t)
	status, _ := pawl(t, exitDone, "status")
	wantText(t, status, "It was paused by", "storage maintenance")

	for range 2 { // the second has nothing to end, and must not wait for that
		pawl(t, exitDone, "resume")
		wantPaused(t, false)
	}
}

func TestPauseAndResumeBesideARunningApply(t *testing.T) {
	workspace(t)
	interrupt := waitingApply(t)
	defer interrupt()

	pawl(t, exitDone, "pause")
	wantPaused(t, true)
	pawl(t, exitDone, "resume")
	wantPaused(t, false)
}

// With no log and no control plane, a pause would hold nothing.
func TestAPauseThatReachesNothingFails(t *testing.T) {
	workspace(t)
	_, stderr := pawl(t, exitHalted, "pause", "--state", "typo")
	wantText(t, stderr, "0 of 1 control planes", "cp1: ssh")
	_, stderr = pawl(t, exitFailed, "pause", "--state", "typo", "--cluster", "prod")
	wantText(t, stderr, "finding the state folder")
	if _, err := os.Stat("typo"); err == nil {
		t.Error("it made the folder")
	}
}

// A pause starts again if the run whose server it used ends in mid-command.
func TestAPauseThatStartsAgainIsLoggedOnce(t *testing.T) {
	workspace(t)
	haltedRun(t)
	a := &app{state: ".pawl", errw: t.Output(), getenv: os.Getenv}
	pause := &telling{app: a, name: "prod", mark: events.PauseMark{Paused: true}, id: "once"}
	for range 2 {
		check(t, a.folder().Tell(t.Context(), "prod", func(ctx context.Context, store *local.Store) error {
			_, _, err := pause.log(ctx, store.Stream)
			return err
		}))
	}
	if trail, _ := pawl(t, exitDone, "audit"); strings.Count(trail, "paused by") != 1 {
		t.Errorf("the log has not just one pause:\n%s", trail)
	}
}
