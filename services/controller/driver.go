package controller

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/stream"
	"github.com/pawl/pawl/machines"
)

// A driver takes one cluster's inputs in order, and appends what follows.
type driver struct {
	*desk
	// oversized is the id of a request whose events were too large for the log.
	oversized string
	// issues carries the credentials that wait to be logged, and holds counts those on their way.
	issues chan issue
	holds  atomic.Int32
}

// A session lasts from one replay of a cluster's log to the next error.
type session struct {
	*driver
	state     *machines.State
	head      stream.Head
	retention retention
	// pendingCalls are the calls to other services that are in flight. Only one survey is active
	// at a time, and it is sent on surveyDone when it ends.
	pendingCalls sync.WaitGroup
	surveyDone   chan *survey
	activeSurvey *survey
	// finishedSurvey is the survey that the first request in the queue was waiting for.
	finishedSurvey *survey
	// pauseMarks carries the pauses and resumes that renewals find on the control planes.
	pauseMarks chan events.PauseMark
	// health is by the latest survey between runs, and surveyDue is set if a rollout is waiting for one.
	health    machines.Health
	surveyDue bool
}

func (d *driver) drive(ctx context.Context) (err error) {
	defer recoverPanic(&err)
	defer func() {
		if !errors.Is(err, errRetired) {
			d.fleet.board.doubt(d.cluster)
		}
	}()
	s := &session{driver: d, surveyDone: make(chan *survey), pauseMarks: make(chan events.PauseMark)}
	if err := s.restore(ctx); err != nil {
		return err
	}
	defer func() {
		if errors.Is(err, context.Canceled) && s.state.Running() {
			// A command that is stopped in mid-run also checkpoints the end of the log.
			err = errors.Join(err, s.stream.Checkpoint(ctx, s.cluster, s.head))
		}
	}()
	defer s.pendingCalls.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	renewal := time.NewTicker(machines.RenewEvery)
	defer renewal.Stop()
	var watch <-chan time.Time
	if d.serves() {
		watch = time.After(rand.N(d.Watch)) // so that a fleet is not probed all at once
	}
	for {
		wake, err := s.decide(ctx)
		if err != nil {
			return err
		}
		if err := s.betweenDecisions(ctx); err != nil {
			return err
		}
		var alarm <-chan time.Time
		if !wake.IsZero() {
			alarm = time.After(time.Until(wake))
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-d.arrived:
		case <-alarm:
		case <-renewal.C:
			if r := s.state.Renewal(); r != nil {
				s.renew(ctx, *r)
			}
		case mark := <-s.pauseMarks:
			if err := s.store(ctx, s.state.Heed(time.Now(), mark)); err != nil {
				return err
			}
		case entry := <-d.issues:
			err := s.store(ctx, s.state.Issue(time.Now(), entry.CredentialIssued))
			if entry.stored <- err; err != nil {
				return err
			}
		case <-watch:
			watch = time.After(d.Watch)
			s.watch(ctx)
			s.renew(ctx, s.state.PauseRenewal()) // for a control plane that was off
		case sv := <-s.surveyDone:
			if err := s.finishSurvey(ctx, sv); err != nil {
				return err
			}
		}
	}
}

// betweenDecisions does the work that is no input's.
func (s *session) betweenDecisions(ctx context.Context) error {
	if s.serves() {
		if s.head.Sequence == 0 && s.retire(s.driver) {
			return errRetired
		}
		if s.state.SnapshotDue() {
			if err := s.store(ctx, s.state.Snapshot(time.Now())); err != nil {
				return err
			}
		}
		s.followOrder(ctx)
	}
	s.deleteUnused(ctx)
	return nil
}

// restore replays the log. If the decision that started or stopped a run was stored only in
// part, it interrupts that run, which may lack some of its hosts. What any other partial
// decision lost, the next probe reports again.
func (s *session) restore(ctx context.Context) (err error) {
	var lastStartOrStop, last time.Time // a decision's events share their time
	s.state, s.head, err = s.load(ctx, s.cluster, func(e events.Event) {
		last = e.Time
		if startsOrStops(e) {
			lastStartOrStop = last
		}
		s.retention.record(e)
	})
	s.retention.due = time.Now().Add(cleanupInterval) // the inbox may not have been read yet
	if err != nil || s.head.Sequence == 0 {
		return err
	}
	s.metrics.setStatus(s.state.Status())
	// The last controller may have died between an append and its checkpoint.
	if err := s.stream.Checkpoint(ctx, s.cluster, s.head); err != nil {
		return err
	}
	if !s.head.Torn() || !lastStartOrStop.Equal(last) {
		return nil
	}
	stop := events.Interrupted{Actor: events.Actor{User: "the controller, since a full store cut a decision short"}}
	batch, _ := s.state.Decide(time.Now(), events.Event{ID: "torn-" + s.head.Hash, Data: stop})
	return s.store(ctx, batch)
}

func startsOrStops(e events.Event) bool {
	switch e.Data.(type) {
	case events.RunStarted, events.Interrupted:
		return true
	}
	return false
}

// decide makes one decision on what is waiting, and returns when the next is due.
func (s *session) decide(ctx context.Context) (wake time.Time, err error) {
	request, taken := s.next(s.state.Answered)
	inputs := make([]events.Event, len(taken))
	for i, in := range taken {
		inputs[i] = in.Event
	}
	if request != nil && s.withdraws(request.Input) {
		s.ack([]stream.Input{request.Input})
		return time.Now(), nil
	}
	if request != nil {
		e, ready, err := s.validateRequest(ctx, request.Event, request.interrupted)
		if err != nil {
			return wake, err
		}
		if ready && s.isGarbage(e) {
			s.ack([]stream.Input{request.Input})
			return wake, nil
		}
		if ready {
			taken, inputs = []stream.Input{request.Input}, []events.Event{e}
		}
	}
	if err := s.stream.Announce(s.state.Recall(time.Now(), inputs...)); err != nil {
		return wake, err
	}
	batch, wake := s.state.Decide(time.Now(), inputs...)
	if err := s.store(ctx, batch); err != nil {
		if errors.Is(err, nats.ErrMaxPayload) && len(inputs) == 1 {
			s.oversized = inputs[0].ID
		}
		return wake, err
	}
	s.ack(taken)
	return wake, nil
}

// isGarbage reports whether a request would begin a log with nothing but its own refusal, or with the interrupt of no run. It announces the refusal.
func (s *session) isGarbage(request events.Event) bool {
	if !s.serves() || s.head.Sequence > 0 {
		return false
	}
	batch, _ := machines.New(s.cluster).Decide(time.Now(), request)
	refusal, refused := batch[0].Data.(events.DesiredRefused)
	if refused {
		s.decline(request, refusal)
	}
	_, interrupts := request.Data.(events.Interrupted)
	return refused || interrupts
}

func (s *session) store(ctx context.Context, batch []events.Event) (err error) {
	if len(batch) == 0 {
		return nil
	}
	began := time.Now()
	s.head, err = s.stream.Append(ctx, s.head, batch)
	if err != nil {
		return err
	}
	s.metrics.stored(batch, time.Since(began), s.state)
	for _, e := range batch {
		s.retention.record(e)
		switch data := e.Data.(type) {
		case events.DesiredRefused:
			s.log.Info("manifest refused", "request", e.Cause, "problems", len(data.Problems))
		case events.RunStarted:
			s.log.Info("run started", "run", e.Run, "goal", data.Goal, "actor", data.Actor.String())
			if data.Goal != events.GoalBackup {
				s.health = machines.Health{}
			}
		case events.RunFinished:
			s.surveyDue = s.fleet.board.order(s.cluster).ID != ""
			s.log.Info("run finished", "run", e.Run, "outcome", data.Outcome, "code", data.Code)
		case events.Paused, events.Resumed:
			s.renew(ctx, s.state.PauseRenewal())
		case events.Drifted:
			s.log.Info("drift", "steps", len(data.Steps), "blockers", len(data.Blockers))
		}
	}
	return s.stream.Announce(batch)
}
