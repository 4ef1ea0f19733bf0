package machines_test

import (
	"flag"
	"fmt"
	"log"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// TestMain fixes rapid's seed, so that a commit passes or fails for good. To
// search further, pass -rapid.seed=0 -rapid.checks=10000.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "50", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			log.Fatal(err)
		}
	}
	m.Run()
}

// drawCluster lists some hosts in the manifest.
func drawCluster(t *rapid.T, s *sim, planes, workers int) {
	var names []string
	for i := range planes {
		names = append(names, fmt.Sprint("cp", i+1))
	}
	for i := range workers {
		names = append(names, fmt.Sprint("w", i+1))
	}
	s.list(rapid.Permutation(names).Draw(t, "hosts")...)
	if workers > 0 && rapid.Bool().Draw(t, "labelled") {
		s.manifest.Workers[0].Labels = map[string]string{"zone": "a"}
	}
}

func drawSim(t *rapid.T) *sim {
	s := newSim(t)
	drawCluster(t, s, rapid.IntRange(1, 3).Draw(t, "planes"), rapid.IntRange(0, 3).Draw(t, "workers"))
	s.manifest.Network.CNI = rapid.SampledFrom([]desired.CNI{desired.Flannel, desired.External}).Draw(t, "cni")
	return s
}

func mustFinish(s *sim, goal events.Goal) {
	if result := s.run(goal); result.Outcome != events.Done {
		s.t.Fatalf("%s ended with %+v, after:%s", goal, result, s.story())
	}
}

// The invariants are checked all along.
func TestConvergesOnceFaultsStop(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawSim(t)
		storm(t, s)
		s.checkReplay()

		s.heal()
		s.pass(forever)
		mustFinish(s, events.GoalApply)
		s.checkBuilt()
		if used := slices.DeleteFunc(s.clusters, func(c *cluster) bool { return !c.used }); len(used) != 1 {
			t.Fatalf("%d clusters were put to use", len(used))
		}
	})
}

func TestRedeliveredInputChangesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawSim(t)
		s.submit(events.GoalApply)
		var taken []events.Event
		for busy := true; busy; {
			for len(s.inbox) > 0 {
				taken = append(taken, take(&s.inbox, 0))
				s.decide(taken[len(taken)-1])
				again := rapid.SampledFrom(taken).Draw(t, "again")
				if batch := s.decide(again); len(batch) > 0 {
					t.Fatalf("a second %s led to %+v", again.Data.Type().Name(), batch)
				}
			}
			for len(s.outbox) > 0 {
				s.serve(take(&s.outbox, 0))
			}
			for len(s.running) > 0 {
				s.advance(s.running[0])
			}
			busy = len(s.inbox) > 0
		}
		s.pass(forever)
		s.checkBuilt()
	})
}

// mustFollowPlan requires that a run takes the steps of its plan. Those that
// run side by side have no order.
func mustFollowPlan(s *sim, goal events.Goal) {
	var planned, started []string
	for _, step := range s.plan(goal).Steps {
		planned = append(planned, subject(step.Step, step.Node))
	}
	s.watch = func(e events.Event) {
		if start, ok := e.Data.(events.StepStarted); ok && start.Step != events.Lock && start.Step != events.Unlock {
			started = append(started, subject(start.Step, e.NodeName))
		}
	}
	mustFinish(s, goal)
	// A join deletes its host's older tokens too, and a plan cannot tell whose they are.
	if revoke := string(events.RevokeTokens); !slices.Contains(started, revoke) {
		planned = slices.DeleteFunc(planned, func(step string) bool { return step == revoke })
	}
	if !slices.Equal(slices.Sorted(slices.Values(planned)), slices.Sorted(slices.Values(started))) {
		s.t.Fatalf("planned %q\nstarted %q, after:%s", planned, started, s.story())
	}
}

func TestPlanForetellsEachRun(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawSim(t)
		mustFollowPlan(s, events.GoalApply)

		planes := rapid.IntRange(len(s.manifest.ControlPlane), 4).Draw(t, "planes")
		workers := rapid.IntRange(len(s.manifest.Workers), 4).Draw(t, "workers")
		drawCluster(t, s, planes, workers)
		mustFollowPlan(s, events.GoalApply)

		if i, _ := drawIndex(t, s.hosts); s.expendable(s.hosts[i]) {
			s.hosts[i].reinstall()
		}
		mustFollowPlan(s, events.GoalApply)
		mustFollowPlan(s, events.GoalReset)
		mustFollowPlan(s, events.GoalApply)
	})
}

func TestPlanForetellsRecovery(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawSim(t)
		storm(t, s)
		s.pass(forever)
		s.heal()
		mustFollowPlan(s, rapid.SampledFrom([]events.Goal{events.GoalApply, events.GoalReset}).Draw(t, "goal"))
	})
}

func TestIdleLogDoesNotGrow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawSim(t)
		storm(t, s)
		s.pass(forever)
		if !s.wake.IsZero() {
			t.Fatalf("an idle cluster asks to be woken at %v", s.wake)
		}
		for _, e := range slices.Clone(s.log) {
			s.now = s.now.Add(time.Minute)
			var late []events.Event
			if _, ok := e.Data.(events.ProbeRequested); ok {
				late = s.probe(e)
			}
			// The answer to a round that was still open at the end is logged, once.
			s.decide(late...)
			if batch := s.decide(late...); len(batch) > 0 {
				t.Fatalf("an idle cluster logged %+v", batch)
			}
			if batch := s.decide(); len(batch) > 0 {
				t.Fatalf("a tick logged %+v", batch)
			}
		}
	})
}
