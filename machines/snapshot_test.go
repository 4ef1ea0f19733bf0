package machines_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines"
)

func readLog(t *testing.T, file string) (log []events.Event) {
	t.Helper()
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	for line := range bytes.Lines(text) {
		var e events.Event
		if err := json.Unmarshal(line, &e); err != nil {
			t.Fatal(err)
		}
		log = append(log, e)
	}
	return log
}

func verified(log []events.Event) *machines.State {
	s := machines.New("prod")
	s.Verify()
	for _, e := range log {
		s.Apply(e)
	}
	return s
}

// An archived log begins with its snapshot, so each format must load for good. If this fails only in
// the comparison with the replay, the state has gained a field: raise the format, and add a sample of it.
func TestASnapshotOfFormat1(t *testing.T) {
	log, snapshot := readLog(t, "testdata/format1/pool.jsonl"), readLog(t, "testdata/format1/pool_snapshot.jsonl")
	whole, alone := verified(slices.Concat(log, snapshot)), verified(snapshot)
	if whole.Err() != nil || alone.Err() != nil {
		t.Fatalf("after the log: %v; by itself: %v", whole.Err(), alone.Err())
	}
	if got, want := alone.Status(), whole.Status(); !reflect.DeepEqual(got, want) || len(want.Nodes) == 0 {
		t.Errorf("the snapshot gives\n%+v\nand the log\n%+v", got, want)
	}
	if !alone.Answered(log[0].Cause) || !reflect.DeepEqual(alone.InForce(), whole.InForce()) {
		t.Error("the snapshot has lost a request, or the manifest")
	}
}

func TestASnapshotThatIsWrongOrCutShows(t *testing.T) {
	log, snapshot := readLog(t, "testdata/format1/pool.jsonl"), readLog(t, "testdata/format1/pool_snapshot.jsonl")
	forged, later := slices.Clone(snapshot), slices.Clone(snapshot)
	forged[1].Data = events.SnapshotPart{Text: strings.Replace(snapshot[1].Data.(events.SnapshotPart).Text, `"cp1"`, `"cp9"`, 1)}
	later[0].Data = events.SnapshotTaken{Format: machines.SnapshotFormat + 1, Parts: 1}
	resumed := []events.Event{{Sequence: snapshot[1].Sequence, Data: events.Resumed{}}}
	for _, c := range []struct {
		log  []events.Event
		want string
	}{
		{slices.Concat(log, forged), "not what the events before it give"},
		{snapshot[:1], "only in part"},
		{slices.Concat(snapshot[:1], resumed), "only in part"},
		{later, "use a newer pawl"},
		// A whole log needs none of them.
		{slices.Concat(log, snapshot[:1], resumed), ""},
		{slices.Concat(log, later), ""},
	} {
		if err := verified(c.log).Err(); (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestASnapshotDoesNotGrowWithTheRequests(t *testing.T) {
	s := verified(readLog(t, "testdata/format1/pool.jsonl"))
	for i := range 10000 {
		s.Decide(time.Unix(2e9, 0), events.Event{ID: fmt.Sprint("request-", i), Data: events.DesiredRefused{}})
	}
	text := s.Snapshot(time.Unix(2e9, 0))[1].Data.(events.SnapshotPart).Text
	if n := strings.Count(text, "request-"); n > 2001 || !s.Answered("request-9000") {
		t.Errorf("it has %d requests, or has forgotten a late one", n)
	}
}
