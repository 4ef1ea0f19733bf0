package services_test

import (
	"sync/atomic"
	"testing"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/stream"
	"github.com/pawl/pawl/services/internal/scripted"
	"github.com/pawl/pawl/services/internal/ssh/sshtest"
)

func countInspections(h *scripted.Host) *atomic.Int32 {
	var n atomic.Int32
	h.Replying = func(r sshtest.Request) {
		if r.Name == "inspect" {
			n.Add(1)
		}
	}
	return &n
}

func TestAnApplyWithNothingToDoProbesOnce(t *testing.T) {
	h, s := newHosts(t), newStore(t)
	inspections := countInspections(h.w1)
	s.apply(h.desire())

	inspections.Store(0)
	want := h.desire()
	plan, err := stream.Plan.Ask(s.ctx, s.Client, cluster, want)
	check(t, err)
	want.Approval = plan.Approval
	run := s.apply(want)
	logged := count(s, func(e events.Event, _ events.HostObserved) bool { return e.Run == run && e.NodeName == "w1" })
	if inspections.Load() != 1 || logged != 1 {
		t.Errorf("w1 was inspected %d times, and %d answers were logged; want one of each", inspections.Load(), logged)
	}

	s.apply(want)
	if inspections.Load() != 2 {
		t.Error("the next run went by the same plan's answers")
	}
}

func TestAWorkersProbeLeavesTheControlPlaneAlone(t *testing.T) {
	h, s := newHosts(t), newStore(t)
	inspections := countInspections(h.cp1)
	s.apply(h.desire())

	w2 := h.Add("w2")
	h.manifest.Workers = append(h.manifest.Workers, entry(w2))
	release := hold(t, w2, events.Prepare)
	run := s.ask(h.desire())
	midStep(s, w2, events.Prepare)
	// The probe of cp1 that follows the lock may still be out.
	lock := await(s, func(e events.Event, end events.StepFinished) bool { return e.Run == run && end.Step == events.Lock })
	await(s, func(e events.Event, _ events.HostObserved) bool {
		return e.Sequence > lock.Sequence && e.NodeName == "cp1"
	})
	inspections.Store(0)
	var atJoin atomic.Int32
	w2.Before[events.Join] = func(*scripted.Job) error {
		atJoin.Store(inspections.Load())
		return nil
	}
	release()
	s.ends(run, events.Done, "")
	if atJoin.Load() > 0 {
		t.Errorf("cp1 was inspected %d times between w2's prepare and its join", atJoin.Load())
	}
}

func TestANodeThatIsComingUpIsReportedUnasked(t *testing.T) {
	h, s := newHosts(t), newStore(t)
	h.w1.Before[events.Join] = func(*scripted.Job) error {
		h.w1.Shows = map[string]string{"operation": "configure changed", "kubelet-age-ms": "3900"}
		return nil
	}
	h.w1.Replying = func(r sshtest.Request) {
		if r.Name == "inspect" {
			clear(h.w1.Shows)
		}
	}
	s.apply(h.desire())

	watched := await(s, func(e events.Event, seen events.HostObserved) bool { return e.NodeName == "w1" && seen.Watched })
	next := await(s, func(e events.Event, _ events.HostObserved) bool {
		return e.NodeName == "w1" && e.Sequence > watched.Sequence
	})
	if seen := next.Data.(events.HostObserved); next.Cause != watched.Cause || seen.AsOf.Sequence == 0 || !seen.Kubelet.OK {
		t.Errorf("the next report answers %s, and not %s; it is of %v, with the kubelet %+v", next.Cause, watched.Cause, seen.AsOf, seen.Kubelet)
	}
}
