package main

import (
	"os"
	"testing"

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

// A pause in a new folder would succeed, and hold nothing.
func TestPauseRefusesAMisspeltStateFolder(t *testing.T) {
	workspace(t)
	_, stderr := pawl(t, exitFailed, "pause", "--state", "typo")
	wantText(t, stderr, "finding the state folder")
	if _, err := os.Stat("typo"); err == nil {
		t.Error("it made the folder")
	}
}
