package main

import (
	"os"
	"testing"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/events"
)

func wantPaused(t *testing.T, want bool) {
	t.Helper()
	log := history(t)
	status := pawlJSON[events.Status](t, exit.Done, "audit", "--at", number(log[len(log)-1]))
	if (status.Paused != nil) != want {
		t.Errorf("the pause is %+v, and paused should be %v", status.Paused, want)
	}
}

func TestAPauseOutlastsRuns(t *testing.T) {
	workspace(t)
	haltedRun(t)

	pawl(t, exit.Done, "pause", "--reason", "storage maintenance")
	haltedRun(t)
	status, _ := pawl(t, exit.Done, "status")
	wantText(t, status, "It was paused by", "storage maintenance")

	for range 2 { // the second has nothing to end, and must not wait for that
		pawl(t, exit.Done, "resume")
		wantPaused(t, false)
	}
}

func TestPauseAndResumeBesideARunningApply(t *testing.T) {
	workspace(t)
	interrupt := waitingApply(t)
	defer interrupt()

	pawl(t, exit.Done, "pause")
	wantPaused(t, true)
	pawl(t, exit.Done, "resume")
	wantPaused(t, false)
}

// With no log and no control plane, a pause would hold nothing.
func TestAPauseThatReachesNothingFails(t *testing.T) {
	workspace(t)
	_, stderr := pawl(t, exit.Halted, "pause", "--state", "typo")
	wantText(t, stderr, "0 of 1 control planes", "cp1: ssh")
	_, stderr = pawl(t, exit.Failed, "pause", "--state", "typo", "--cluster", "prod")
	wantText(t, stderr, "finding the state folder")
	if _, err := os.Stat("typo"); err == nil {
		t.Error("it made the folder")
	}
}

// Such a cluster has no control plane to keep a pause, and the history would take the place of a log that had it alone.
func TestAManagedClustersPauseGoesIntoTheHistory(t *testing.T) {
	workspace(t)
	check(t, os.Mkdir("history", 0o700))
	const managed = "{apiVersion: pawl/v1, kind: Cluster, name: prod, kubernetes: 1.34.3, cloud: {ibm: {cluster: prod}}, history: {to: ./history}}"
	check(t, os.WriteFile("pawl.yaml", []byte(managed), 0o600))
	pawl(t, exit.Done, "pause", "--reason", "storage maintenance")
	audit, _ := pawl(t, exit.Done, "audit", "--state", "elsewhere")
	wantText(t, audit, "storage maintenance")
}
