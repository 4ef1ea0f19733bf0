package services_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/stream"
	"github.com/pawl/pawl/services/internal/scripted"
)

func TestBlankHostsBecomeAHealthyCluster(t *testing.T) {
	h, s := newHosts(t), newStore(t)
	h.manifest.Workers[0].Labels = map[string]string{"tier": "web"}
	s.apply(h.desire())

	h.wantBuiltOnce(s)
	var path []events.NodeState
	for _, r := range s.log() {
		if moved, ok := r.Data.(events.NodeMoved); ok && r.NodeName == "w1" {
			path = append(path, moved.To)
		}
	}
	if want := []events.NodeState{events.Provisioned, events.Initialized, events.Joined, events.Healthy}; !slices.Equal(path, want) {
		t.Errorf("w1 went through %v, want %v", path, want)
	}
	if labels := h.Node("w1").Labels; labels["tier"] != "web" {
		t.Errorf("w1 has the labels %v", labels)
	}
	if h.Tokens() > 0 || h.cp1.Owner() != "" {
		t.Errorf("the run left %d tokens and the lock %q behind", h.Tokens(), h.cp1.Owner())
	}
	kubeconfig, err := stream.Kubeconfig.Ask(s.ctx, s.Client, cluster, h.desire())
	if err != nil || !strings.Contains(kubeconfig, "server: https://"+scripted.Endpoint) {
		t.Errorf("the kubeconfig is %q, with error %v", kubeconfig, err)
	}

	wantNoStep(s, s.apply(h.desire()))
	if *sample != "" && !t.Failed() {
		s.saveSample(*sample)
	}
}

func wantNoStep(s *store, run string) {
	s.t.Helper()
	if n := count(s, func(e events.Event, _ events.StepRequested) bool { return e.Run == run }); n > 0 {
		s.t.Errorf("a run with nothing to do requested %d steps", n)
	}
}

func TestPlanForetellsTheRunAndChangesNothing(t *testing.T) {
	h, s := newHosts(t), newStore(t)
	plan, err := stream.Plan.Ask(s.ctx, s.Client, cluster, h.desire())
	check(t, err)
	if len(s.log()) > 0 || len(h.cp1.Launched()) > 0 || h.cp1.Owner() != "" {
		t.Fatal("the plan left a trace")
	}

	s.apply(h.desire())
	for _, host := range []*scripted.Host{h.cp1, h.w1} {
		var planned []events.Step
		for _, step := range plan.Steps {
			if step.Node == host.Name {
				planned = append(planned, step.Step)
			}
		}
		wantJobs(t, host, planned...)
	}
	if plan, err = stream.Plan.Ask(s.ctx, s.Client, cluster, h.desire()); err != nil || !plan.Idle() {
		t.Errorf("the plan of a finished cluster is %+v, with error %v", plan, err)
	}
}

func TestGrowingChangesOnlyTheNewHosts(t *testing.T) {
	h, s := newHosts(t), newStore(t)
	s.apply(h.desire())

	cp2, cp3 := h.Add("cp2"), h.Add("cp3")
	h.manifest.ControlPlane = append(h.manifest.ControlPlane, entry(cp2), entry(cp3))
	s.apply(h.desire())

	h.wantBuiltOnce(s)
	wantJobs(t, cp2, events.Prepare, events.Join)
	wantJobs(t, cp3, events.Prepare, events.Join)
	if members := s.status().Etcd; len(members) != 3 {
		t.Errorf("etcd has the members %v, want three", members)
	}
}

func TestAnEmptyStoreAdoptsTheCluster(t *testing.T) {
	h, lost, s := newHosts(t), newStore(t), newStore(t)
	lost.apply(h.desire())

	wantNoStep(s, s.apply(h.desire()))
	h.wantBuiltOnce(s)
}

func TestResetLeavesNoCluster(t *testing.T) {
	h, s := newHosts(t), newStore(t)
	s.apply(h.desire())

	reset := h.desire()
	reset.Goal = events.GoalReset
	s.apply(reset)

	wantJobs(t, h.w1, events.Prepare, events.Join, events.Reset)
	if status := s.status(); status.Phase != events.PhaseAbsent || status.CA != "" {
		t.Errorf("after a reset the status is %+v", status)
	}
}
