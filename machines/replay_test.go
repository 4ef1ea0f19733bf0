package machines_test

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/machines"
)

// In this log of format 1, a pool's server was replaced from another state folder. The
// statuses are those that its own release gave at the end of each run.
func TestALogOfFormat1ReplaysToTheSameStatus(t *testing.T) {
	log, err := os.ReadFile("testdata/format1/pool.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	want, err := os.ReadFile("testdata/format1/pool_status.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	var got bytes.Buffer
	s := machines.New("prod")
	for line := range bytes.Lines(log) {
		var e events.Event
		if err := json.Unmarshal(line, &e); err != nil {
			t.Fatal(err)
		}
		s.Apply(e)
		if _, ended := e.Data.(events.RunFinished); ended {
			status := s.Status()
			status.Run.Started = time.Time{}
			if status.Unfinished != nil {
				status.Unfinished.Started = time.Time{}
			}
			for i := range status.Nodes {
				status.Nodes[i].OS, status.Nodes[i].Cordoned = "", "" // that release's status did not have them
			}
			if err := json.NewEncoder(&got).Encode(status); err != nil {
				t.Fatal(err)
			}
		}
	}
	if !bytes.Equal(got.Bytes(), want) {
		t.Errorf("got\n%s\nwant\n%s", &got, want)
	}
}

func TestAConsentThatLapsedInFormat1StaysLapsed(t *testing.T) {
	s := machines.New("prod")
	for i, data := range []events.Data{
		events.RunStarted{Goal: events.GoalApply},
		events.NodesDeclared{Nodes: []events.Declaration{{ID: "n1", Role: events.Worker, Host: desired.Host{Name: "w1", Address: "192.0.2.1"}}}},
		events.NodeCondemned{Consent: events.ByPolicy, Name: "w1"},
		events.NodeMoved{From: events.Unhealthy, To: events.Healthy},
		events.NodeMoved{From: events.Healthy, To: events.Removed},
	} {
		s.Apply(events.Event{Sequence: uint64(i + 1), Node: "n1", Data: data})
	}
	// Only a node that had consent is said to have been removed uncleaned.
	if warnings := s.Status().Warnings; len(warnings) > 0 {
		t.Errorf("the node is still condemned: %v", warnings)
	}
}
