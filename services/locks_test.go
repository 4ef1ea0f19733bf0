package services_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/events/stream"
	"github.com/pawl/pawl/services/internal/ssh/sshtest"
)

func TestAHostThatCannotBeLockedHoldsUpNoOther(t *testing.T) {
	h, s := newHosts(t), newStore(t)
	s.apply(h.desire())

	h.w1.Fill()
	w2 := h.Add("w2")
	h.manifest.Workers = append(h.manifest.Workers, entry(w2))
	s.apply(h.desire())
	wantJobs(t, w2, events.Prepare, events.Join)
	if warnings := s.status().Warnings; !slices.ContainsFunc(warnings, func(w string) bool {
		return strings.HasPrefix(w, "w1: ") && strings.Contains(w, "No space left on device")
	}) {
		t.Errorf("no warning names the host and the cause: %q", warnings)
	}
}

func TestACopyOfAStoreNeitherAttachesNorTakesTheLockAtOnce(t *testing.T) {
	h, s := newHosts(t), newStore(t)
	hold(t, h.cp1, events.Init)
	original := s.ask(h.desire())
	midStep(s, h.cp1, events.Init)

	s.stop()
	s.instance = "copy"
	s.start()
	s.ask(h.desire())
	await(s, func(_ events.Event, p events.StepProgressed) bool {
		return p.Step == events.Lock && strings.HasPrefix(p.Message, "run "+original+", started by ada@laptop, has the lock")
	})
}

func TestAHostThatStaysAwayInMidStepIsGivenUpAfterTheTimeout(t *testing.T) {
	h, s := newHosts(t), newStore(t)
	w2 := h.Add("w2")
	s.apply(h.desire())

	hold(t, w2, events.Prepare)
	w2.Replying = func(r sshtest.Request) {
		if r.Name == "await" {
			w2.Drop()
		}
	}
	h.manifest.Workers = append(h.manifest.Workers, entry(w2))
	want := h.desire()
	want.Timeout = desired.Duration(2 * time.Second)
	s.ask(want)
	await(s, func(e events.Event, end events.StepFinished) bool {
		return e.NodeName == "w2" && end.Fault != nil && end.Fault.Kind == events.Uncertain
	})
}

func TestAPauseAndAResumeReachTheRunOfAnotherStore(t *testing.T) {
	h, ada, bob := newHosts(t), newStore(t), newStore(t)
	release := hold(t, h.cp1, events.Init)
	run := ada.ask(h.desire())
	midStep(ada, h.cp1, events.Init)
	share := func(word events.Data) {
		bob.tell(word)
		shared, err := stream.SharePause.Ask(bob.ctx, bob.Client, cluster, h.desire())
		if err != nil || !slices.Equal(shared.Reached, []string{"cp1"}) {
			t.Fatalf("%T was shared as %+v, with error %v", word, shared, err)
		}
	}

	share(events.Paused{Reason: "lunch", Actor: events.Actor{User: "bob"}})
	await(ada, func(_ events.Event, p events.Paused) bool { return p.Reason == "lunch" && p.Actor.User == "bob" })
	release()
	await(ada, func(_ events.Event, b events.RunBlocked) bool {
		return len(b.Blockers) > 0 && b.Blockers[0].Check == "paused"
	})
	wantJobs(t, h.cp1, events.Prepare, events.Init)

	share(events.Resumed{})
	ada.ends(run, events.Done, "")
	for _, s := range []*store{ada, bob} {
		if n := count(s, func(events.Event, events.Paused) bool { return true }); n != 1 {
			t.Errorf("the pause is in a log %d times", n)
		}
	}
}
