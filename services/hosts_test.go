package services_test

import (
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/internal/scripted"
)

const cluster = "prod"

// hosts is a blank control plane and a blank worker, with their manifest.
type hosts struct {
	*scripted.Cluster
	t        *testing.T
	cp1, w1  *scripted.Host
	manifest desired.Cluster
}

// newHosts also makes the test parallel, since stories share nothing.
func newHosts(t *testing.T) *hosts {
	t.Parallel()
	c := scripted.New(t)
	h := &hosts{Cluster: c, t: t, cp1: c.Add("cp1"), w1: c.Add("w1")}
	h.manifest = desired.Cluster{
		Name:         cluster,
		Kubernetes:   desired.Version{Major: 1, Minor: 34, Patch: 3},
		Endpoint:     desired.Endpoint{Host: scripted.Endpoint},
		SSH:          desired.SSH{User: "root", KeyFile: "~/key"},
		ControlPlane: []desired.Host{entry(h.cp1)},
		Workers:      []desired.Host{entry(h.w1)},
	}
	return h
}

func entry(h *scripted.Host) desired.Host {
	return desired.Host{Address: h.Host, PrivateAddress: h.IP, Name: h.Name, SSH: desired.SSH{Port: h.Port}}
}

// desire is the manifest as it stands, sent by ada.
func (h *hosts) desire() events.Desired {
	text, err := json.Marshal(h.manifest)
	check(h.t, err)
	return events.Desired{Manifest: string(text), Actor: events.Actor{User: "ada", Host: "laptop"}}
}

// hold keeps a step's job running until it is released.
func hold(t *testing.T, h *scripted.Host, step events.Step) (release func()) {
	released := make(chan struct{})
	h.Before[step] = func(*scripted.Job) error {
		<-released
		return nil
	}
	release = sync.OnceFunc(func() { close(released) })
	t.Cleanup(release)
	return release
}

// midStep waits until an executor is watching a step's job on a host.
func midStep(s *store, h *scripted.Host, step events.Step) {
	s.t.Helper()
	await(s, func(e events.Event, p events.StepProgressed) bool {
		return e.NodeName == h.Name && p.Step == step && p.Message == scripted.Progress
	})
}

// wantJobs checks every job that a host has ever run.
func wantJobs(t *testing.T, h *scripted.Host, want ...events.Step) {
	t.Helper()
	if got := h.Launched(); !slices.Equal(got, want) {
		t.Errorf("%s ran %v, want %v", h.Name, got, want)
	}
}

// wantBuiltOnce checks that the cluster is healthy, and that no job ran twice.
func (h *hosts) wantBuiltOnce(s *store) {
	h.t.Helper()
	if status := s.status(); status.Phase != events.PhaseHealthy {
		h.t.Errorf("the cluster is not healthy: %+v", status)
	}
	wantJobs(h.t, h.cp1, events.Prepare, events.Init, events.FinishInit)
	wantJobs(h.t, h.w1, events.Prepare, events.Join)
}

func wantBlocker(t *testing.T, result events.Result, node, check string, saw ...string) {
	t.Helper()
	if !slices.ContainsFunc(result.Blockers, func(b events.Blocker) bool {
		missing := func(words string) bool { return !strings.Contains(b.Saw, words) }
		return b.Node == node && b.Check == check && b.Fix != "" && !slices.ContainsFunc(saw, missing)
	}) {
		t.Errorf("no blocker %s of %s says %q and a fix: %+v", check, node, saw, result.Blockers)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
