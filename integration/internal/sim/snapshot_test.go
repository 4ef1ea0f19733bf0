package sim

import "testing"

// A reset lets the manifest's texts go, and a snapshot would keep them.
func TestNoSnapshotIsDueAfterAReset(t *testing.T) {
	tr := NewTranscript()
	if play(t, tr, "given cp1 cp2 cp3 w1 w2 w3\nreboot"); !tr.state.SnapshotDue() {
		t.Fatalf("none is due after %d events", len(tr.log))
	}
	if play(t, tr, "reset"); tr.state.SnapshotDue() {
		t.Error("one is due after the reset")
	}
}
