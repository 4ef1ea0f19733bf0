package sim

import (
	"fmt"
	"testing"

	"github.com/pawl/pawl/events"
)

// The size of each batch is among the invariants.
func TestLargestClusterFitsTheLog(t *testing.T) {
	const hosts, maxMessage = 10_000, 1 << 20
	names := []string{"cp1", "cp2", "cp3"}
	s := NewTranscript()
	s.manifest.Network.Pods = "100.64.0.0/10"
	play(t, s, "given cp1 cp2 cp3")
	s.watch = func(_ *operator, e events.Event) {
		if size := len(encode(e)); size > maxMessage {
			t.Fatalf("%s has %d bytes", e.Data.Type().Name(), size)
		}
	}

	// Adoption and one more join reach every list that grows with the cluster:
	// declarations, probes, the census and the lock.
	for len(names) < hosts {
		names = append(names, fmt.Sprint("w", len(names)))
	}
	s.list(names...)
	for _, h := range s.hosts[3 : hosts-1] {
		h.prepared, h.binary, h.cluster = "by hand", s.manifest.Kubernetes, s.clusters[0]
		h.enrol()
		h.configuration = s.hosts[0].configuration
	}
	play(t, s, "apply")
	s.checkBuilt()

	s.list(names[:3]...)
	if result := s.run(events.GoalApply); result.Outcome != events.Done {
		t.Errorf("dropping every worker ended with %+v", result)
	}
}
