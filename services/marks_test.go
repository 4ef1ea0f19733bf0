package services_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/events/stream"
)

func TestARunThatBypassesTheHistoryIsNoticedOnce(t *testing.T) {
	h, ours, theirs := newHosts(t), newStore(t), newStore(t)
	h.manifest.History = &desired.History{To: "logs"}
	missing := func() int { return count(ours, func(events.Event, events.RunMissing) bool { return true }) }
	ours.apply(h.desire())
	ours.apply(h.desire())
	if missing() > 0 {
		t.Fatal("the log misses a run of its own")
	}

	h.manifest.Labels = map[string]string{"by": "hand"}
	bypass := theirs.apply(h.desire())
	ours.apply(h.desire())
	if warnings := ours.status().Warnings; !slices.ContainsFunc(warnings, func(w string) bool { return strings.Contains(w, bypass) }) {
		t.Errorf("the warnings are %q", warnings)
	}
	ours.apply(h.desire())
	mark := await(ours, func(events.Event, events.RunMissing) bool { return true }).Data.(events.RunMissing)
	isHead := func(r stream.Record) bool { return r.Sequence == mark.Sequence && r.Head.Hash == mark.Hash }
	if missing() != 1 || mark.Run != bypass || !slices.ContainsFunc(theirs.log(), isHead) {
		t.Errorf("%d runs are missing, the first %+v; want %s with a head of its log", missing(), mark, bypass)
	}
}
