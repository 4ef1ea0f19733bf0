package machines_test

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"

	"github.com/pawl/pawl/events"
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
			if err := json.NewEncoder(&got).Encode(s.Status()); err != nil {
				t.Fatal(err)
			}
		}
	}
	if !bytes.Equal(got.Bytes(), want) {
		t.Errorf("got\n%s\nwant\n%s", &got, want)
	}
}
