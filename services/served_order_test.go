package services_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/stream"
)

// backlog starts a run, and queues manifests behind a look that never ends.
func backlog(t *testing.T) (s *served, run string, queued []string) {
	t.Helper()
	h := newHosts(t)
	s = openServed(t, h)
	s.startController(s.conn, time.Hour)
	looking := make(chan struct{}, 100)
	s.serve(func(ctx context.Context) error {
		return stream.Look(events.Probe).Serve(ctx, s.Client, func(ctx context.Context, _ string, _ events.Event) ([]events.Event, error) {
			looking <- struct{}{}
			<-ctx.Done()
			return nil, ctx.Err()
		})
	})
	run = s.accepted("first", h.desire().Manifest)
	for i := range 8 {
		queued = append(queued, fmt.Sprint("queued-", i))
		s.publish(events.DesiredSubject(cluster), h.desire().Manifest, "Pawl-Request", queued[i])
	}
	select {
	case <-looking:
	case <-s.ctx.Done():
		t.Fatal("no manifest was tried")
	}
	return s, run, queued
}

func wantOneRun(s *served) {
	s.t.Helper()
	if n := count(s.store, func(events.Event, events.RunStarted) bool { return true }); n != 1 {
		s.t.Errorf("%d runs have started", n)
	}
}

func TestAPauseOvertakesManifestsAndNoResume(t *testing.T) {
	s, _, _ := backlog(t)
	resume, err := s.Submit(s.ctx, cluster, events.Resumed{})
	check(t, err)
	s.tell(events.Paused{})

	await(s.store, func(e events.Event, _ events.Resumed) bool { return e.Cause == resume })
	if s.status().Paused == nil {
		t.Error("the resume that was sent before the pause has ended it")
	}
	wantOneRun(s)
}

func TestAnInterruptWithdrawsTheManifestsBeforeIt(t *testing.T) {
	s, run, queued := backlog(t)
	s.tell(events.Interrupted{})

	s.ends(run, events.Halted, events.RunInterrupted)
	for _, request := range queued {
		wantRefusal(t, await(s.store, func(e events.Event, _ events.Data) bool { return e.Cause == request }), "an interrupt came")
	}
	wantOneRun(s)
}
