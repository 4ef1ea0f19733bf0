package services_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// haltAtEndpoint builds as far as a load balancer that forwards nothing allows.
func (h *hosts) haltAtEndpoint(s *store) events.Result {
	h.t.Helper()
	h.SetEndpoint(false)
	defer h.SetEndpoint(true)
	impatient := h.desire()
	impatient.Timeout = desired.Duration(time.Millisecond)
	return s.ends(s.ask(impatient), events.Halted, events.ContinueAfterUnhealthy)
}

func TestAShutEndpointHaltsTheRunAndTheNextFinishes(t *testing.T) {
	h, s := newHosts(t), newStore(t)
	result := h.haltAtEndpoint(s)

	wantBlocker(t, result, "cp1", "endpoint", "healthy on the host cp1 but not through the endpoint api.test:6443")
	wantJobs(t, h.cp1, events.Prepare, events.Init)
	wantJobs(t, h.w1, events.Prepare)

	s.apply(h.desire())
	h.wantBuiltOnce(s)
}

func awaitShutEndpoint(s *store) {
	s.t.Helper()
	await(s, func(_ events.Event, b events.RunBlocked) bool {
		return len(b.Blockers) > 0 && b.Blockers[0].Check == "endpoint"
	})
}

func TestAWaitingRunGoesOnWhenTheEndpointOpens(t *testing.T) {
	h, s := newHosts(t), newStore(t)
	h.SetEndpoint(false)
	run := s.ask(h.desire())
	awaitShutEndpoint(s)

	h.SetEndpoint(true)
	s.ends(run, events.Done, "")
	h.wantBuiltOnce(s)
}

func TestAnUnusedInitIsMadeAgainForAnotherManifest(t *testing.T) {
	h, s := newHosts(t), newStore(t)
	h.haltAtEndpoint(s)

	h.manifest.Encryption = &desired.Encryption{Disabled: true}
	s.apply(h.desire())
	wantJobs(t, h.cp1, events.Prepare, events.Init, events.UndoInit, events.Init, events.FinishInit)
}

func TestPreflightReportsEveryProblemBeforeAnyChange(t *testing.T) {
	h, s := newHosts(t), newStore(t)
	h.cp1.Shows["machine-id"], h.w1.Shows["machine-id"] = "cloned", "cloned"
	h.cp1.Shows["time"] = strconv.FormatInt(time.Now().Add(-10*time.Minute).Unix(), 10)
	result := s.ends(s.ask(h.desire()), events.Failed, events.PreflightFailed)

	wantBlocker(t, result, "cp1", "Clock", "10m", "behind")
	wantBlocker(t, result, "w1", "MachineID", "cp1", "w1", "cloned")
	wantJobs(t, h.cp1)
	wantJobs(t, h.w1)
}

func TestARunningClusterKeepsItsRangesThoughTheLogIsLost(t *testing.T) {
	h, lost, s := newHosts(t), newStore(t), newStore(t)
	lost.apply(h.desire())

	h.manifest.Network = desired.Network{Pods: "172.20.0.0/16", Services: "172.21.0.0/16"}
	result := s.ends(s.ask(h.desire()), events.Refused, events.ManifestConflict)

	wantBlocker(t, result, "cp1", "network.pods", "10.244.0.0/16", "172.20.0.0/16")
	wantBlocker(t, result, "cp1", "network.services", "10.96.0.0/12", "172.21.0.0/16")
}
