package cloudtest

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/stream"
)

// Step is one that was requested of a [Service].
type Step struct {
	service  *Service
	kind     events.Step
	claimed  bool
	progress []string
	end      chan *events.Fault
}

// Request puts a step in the log. It fills in the id and the order's provider.
func (s *Service) Request(request events.StepRequested) *Step {
	s.t.Helper()
	request.ID, request.Order.Provider = rand.Text(), s.Manifest.Cloud.Provider()
	step := &Step{service: s, kind: request.Step, end: make(chan *events.Fault, 1)}
	s.mu.Lock()
	s.steps[request.ID] = step
	s.mu.Unlock()
	s.append(request)
	return step
}

// Order is [Service.Request] for a step that needs nothing but its order.
func (s *Service) Order(step events.Step, order events.Order) *Step {
	s.t.Helper()
	return s.Request(events.StepRequested{Step: step, Order: &order})
}

// Wait returns the step's fault, if any, once it has finished.
func (st *Step) Wait() *events.Fault {
	st.service.t.Helper()
	select {
	case fault := <-st.end:
		return fault
	case <-st.service.ctx.Done():
		st.service.t.Fatalf("%s did not finish", st.kind)
		return nil
	}
}

// Succeeds waits for the step, which must have no fault.
func (st *Step) Succeeds() {
	st.service.t.Helper()
	if fault := st.Wait(); fault != nil {
		st.service.t.Fatalf("%s failed: %+v", st.kind, *fault)
	}
}

// Fails waits for the step, which must have a fault of a kind that has all the words.
func (st *Step) Fails(kind events.FaultKind, words ...string) {
	st.service.t.Helper()
	st.service.WantFault(st.Wait(), kind, words...)
}

// Said tells whether the step has reported progress that has the words.
func (st *Step) Said(words string) bool {
	st.service.mu.Lock()
	defer st.service.mu.Unlock()
	return slices.ContainsFunc(st.progress, func(line string) bool { return strings.Contains(line, words) })
}

// WantFault requires a fault of a kind, whose message or fix has each of the
// words. A permanent one must have a fix.
func (s *Service) WantFault(fault *events.Fault, kind events.FaultKind, words ...string) {
	s.t.Helper()
	if fault == nil {
		s.t.Fatalf("there was no fault, want a %s one", kind)
	}
	if fault.Kind != kind || kind == events.Permanent && fault.Fix == "" || !has(fault.Message+"\n"+fault.Fix, words) {
		s.t.Fatalf("the fault is %+v, want a %s one with a fix and %q", *fault, kind, words)
	}
}

// Until waits for a condition.
func (s *Service) Until(what string, holds func() bool) {
	s.t.Helper()
	_, err := backoff.Retry(s.ctx, func() (struct{}, error) {
		if !holds() {
			return struct{}{}, errors.New("not yet")
		}
		return struct{}{}, nil
	}, backoff.WithBackOff(&backoff.ExponentialBackOff{InitialInterval: 5 * time.Millisecond, Multiplier: 1.5, MaxInterval: time.Second / 5}))
	if err != nil {
		s.t.Fatalf("waiting until %s: %v", what, context.Cause(s.ctx))
	}
}

// take stands in for the controller: it grants every claim.
func (s *Service) take(in stream.Input) {
	s.record(in.Event)
	s.mu.Lock()
	defer s.mu.Unlock()
	var err error
	switch data := in.Data.(type) {
	case events.StepClaimed:
		verdict := in.Answer(events.Controller, events.StepStarted{StepRef: data.StepRef})
		if s.steps[data.ID].claimed {
			verdict.Data = events.StepAttached(data)
		}
		verdict.ID, s.steps[data.ID].claimed = rand.Text(), true
		err = s.client.Announce([]events.Event{verdict})
	case events.StepProgressed:
		s.steps[data.ID].progress = append(s.steps[data.ID].progress, data.Message)
	case events.StepFinished:
		select {
		case s.steps[data.ID].end <- data.Fault:
		default: // it was delivered twice
		}
	}
	if err := errors.Join(err, in.Ack()); err != nil {
		s.t.Error(err)
	}
}
