package controller

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/machines"
)

// surveyTimeout bounds a survey, which no operator is there to interrupt.
const surveyTimeout = 3 * time.Minute

// A survey is a preview whose probes run in the background, while the driver goes on with its work.
type survey struct {
	*machines.Preview
	// requestID is the id of the request whose manifest is being validated, or empty for
	// a survey between runs.
	requestID string
	cancel    context.CancelFunc
	err       error
}

func (sv *survey) isFor(request string) bool { return sv != nil && sv.requestID == request }

func (s *session) cancelSurvey() {
	if s.activeSurvey != nil {
		s.activeSurvey.cancel()
		s.activeSurvey = nil
	}
}

// startSurvey starts a survey, and cancels the active one if there is one.
func (s *session) startSurvey(ctx context.Context, preview *machines.Preview, request string) {
	s.cancelSurvey()
	probing, cancel := context.WithTimeout(ctx, surveyTimeout)
	sv := &survey{Preview: preview, requestID: request, cancel: cancel}
	s.activeSurvey = sv
	s.pendingCalls.Go(func() {
		defer cancel()
		sv.err = s.probeAndPlan(probing, preview)
		select {
		case s.surveyDone <- sv:
		case <-ctx.Done():
		}
	})
}

func (d *driver) probeAndPlan(ctx context.Context, preview *machines.Preview) (err error) {
	defer recoverPanic(&err)
	err = d.probeAll(ctx, d.cluster, preview)
	if err == nil {
		preview.Plan() // planning can be slow, so it is done here and the preview caches it
	}
	return err
}

// watch starts a survey of the cluster, unless a run or another survey is already probing it.
func (s *session) watch(ctx context.Context) {
	if s.activeSurvey != nil {
		return
	}
	if preview := s.state.Watch(time.Now()); preview != nil {
		s.startSurvey(ctx, preview, "")
	}
}

// finishSurvey handles the result of a survey, unless that has been replaced or cancelled.
func (s *session) finishSurvey(ctx context.Context, sv *survey) error {
	if sv != s.activeSurvey {
		return nil
	}
	s.activeSurvey = nil
	switch {
	case sv.requestID != "":
		s.finishedSurvey = sv
	case sv.err != nil:
		s.log.Warn("the cluster could not be probed", "error", sv.err)
		s.health = machines.Health{}
	default:
		if health := s.state.Health(sv.Preview); !health.At.IsZero() {
			s.health = health
		}
		s.metrics.health.update(sv.Plan().Status)
		s.metrics.watched(s.cluster)
		return s.store(ctx, s.state.Notice(time.Now(), sv.Preview, s.fleet.board.order(s.cluster).Order))
	}
	return nil
}

// validateRequest returns the input that a request becomes, and whether that is known yet. A
// manifest that the hosts would refuse must not replace a good one, or end its run.
//
// An interrupt does not wait for validation. It cannot overtake the manifests before it, whose
// runs it is meant to stop, so those are refused without being validated.
func (s *session) validateRequest(ctx context.Context, request events.Event, interrupted bool) (input events.Event, ready bool, err error) {
	want, ok := request.Data.(events.Desired)
	if !ok {
		return request, true, nil
	}
	validatesOnHosts := s.serves() && s.head.Sequence > 0
	if s.activeSurvey.isFor(request.ID) {
		if !interrupted {
			return request, false, nil
		}
		s.cancelSurvey()
	}
	want, err = s.stream.Resolve(ctx, s.cluster, want)
	if err != nil {
		return request, false, err
	}
	if request.ID == s.oversized {
		request.Data = refusal(want, "what the log would record of it is larger than an event may be")
		return request, true, nil
	}
	if validatesOnHosts && interrupted {
		request.Data = refusal(want, "an interrupt came before its run had started: send it again if it is still wanted")
		return request, true, nil
	}
	request.Data = want
	if sv := s.finishedSurvey; sv.isFor(request.ID) {
		s.finishedSurvey = nil
		// If the hosts could not be probed, the run's own preflight checks them.
		if sv.err == nil {
			request.Data = sv.Vet(want)
		}
		return request, true, nil
	}
	if validatesOnHosts {
		if preview, err := s.state.Preview(time.Now(), want); err == nil {
			s.startSurvey(ctx, preview, request.ID)
			return request, false, nil
		}
	}
	return request, true, nil
}

func refusal(want events.Desired, why string) events.DesiredRefused {
	return events.DesiredRefused{
		Digest:   fmt.Sprintf("%x", sha256.Sum256([]byte(want.Manifest))),
		Problems: desired.Problems{{Message: why}},
		Actor:    want.Actor,
	}
}
