package sim

import (
	"fmt"
	"testing"
	"time"

	"github.com/pawl/pawl/events"
)

func TestARunThatWaitsLogsLittleAndStillHearsNews(t *testing.T) {
	names := []string{"cp1"}
	for len(names) < 500 {
		names = append(names, fmt.Sprint("w", len(names)))
	}
	s := NewTranscript()
	s.manifest.Network.Pods = "100.64.0.0/10"
	s.list(names...)
	play(t, s, "built")
	for _, h := range s.hosts[1:] {
		h.sick = true
	}
	var size, whole int
	s.timeout, s.watch = time.Hour, func(_ *operator, e events.Event) {
		size += len(encode(e))
		if _, ok := e.Data.(events.HostObserved); ok {
			whole++
		}
	}
	s.submit(events.GoalApply)
	s.pass(100 * time.Second)
	t.Logf("%d bytes in 100 s", size)
	if !s.active || size > 4<<20 || whole > 3*len(names) {
		t.Errorf("the wait has logged %d bytes, with %d whole observations", size, whole)
	}

	for _, h := range s.hosts {
		h.sick = false
	}
	if s.pass(2 * time.Minute); s.active || s.result.Outcome != events.Done {
		t.Errorf("the hosts are well, and the run is at %+v", s.result)
	}
}
