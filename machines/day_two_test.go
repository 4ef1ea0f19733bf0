package machines_test

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// edits are what an operator may ask of a live cluster.
var edits = map[string]func(*rapid.T, *sim){
	"upgrade": func(_ *rapid.T, s *sim) { s.manifest.Kubernetes = desired.Version{Major: 1, Minor: 35, Patch: 1} },
	"kubelet": func(_ *rapid.T, s *sim) { s.manifest.Kubelet = desired.Fields{"maxPods": []byte("50")} },
	"etcd":    func(_ *rapid.T, s *sim) { s.manifest.Etcd.ExtraArgs = map[string]string{"log-level": "warn"} },
	"api":     func(_ *rapid.T, s *sim) { s.manifest.APIServer.ExtraArgs = map[string]string{"v": "2"} },
	"names":   func(_ *rapid.T, s *sim) { s.manifest.Endpoint.AlternativeNames = []string{"k8s.example.com"} },
	"proxy":   func(_ *rapid.T, s *sim) { s.manifest.Proxy.HTTP = "http://proxy.example.com:3128" },
	"grow": func(t *rapid.T, s *sim) {
		name := fmt.Sprint(rapid.SampledFrom([]string{"cp", "w"}).Draw(t, "role"), len(s.hosts)+1)
		s.list(append(s.names(), name)...)
	},
	"prune": func(t *rapid.T, s *sim) {
		if name, ok := drawSpare(t, s); ok {
			s.options.Prune = append(s.options.Prune, name)
			s.list(slices.DeleteFunc(s.names(), func(other string) bool { return other == name })...)
		}
	},
	"replace": func(t *rapid.T, s *sim) {
		if name, ok := drawSpare(t, s); ok {
			s.options.Replace = append(s.options.Replace, name)
		}
	},
}

func (s *sim) names() []string {
	var names []string
	for _, h := range slices.Concat(s.manifest.ControlPlane, s.manifest.Workers) {
		names = append(names, h.Name)
	}
	return names
}

// drawSpare picks a node to remove. The first control plane always stays.
func drawSpare(t *rapid.T, s *sim) (string, bool) {
	name := rapid.SampledFrom(s.names()).Draw(t, "node")
	return name, name != s.manifest.ControlPlane[0].Name && s.host(name).joined() && !slices.Contains(s.options.Replace, name)
}

// drawLive builds a cluster with rules for its rollouts.
func drawLive(t *rapid.T) *sim {
	s := drawSim(t)
	rollout := &s.manifest.Rollout
	if err := rollout.MaxUnavailable.UnmarshalText([]byte(strconv.Itoa(rapid.IntRange(1, 2).Draw(t, "budget")))); err != nil {
		t.Fatal(err)
	}
	if rapid.Bool().Draw(t, "hooks") {
		rollout.BeforeDrain, rollout.AfterHealthy = &desired.Hook{Run: "true"}, &desired.Hook{Run: "true"}
	}
	if rapid.Bool().Draw(t, "check") {
		rollout.Checks = []desired.Check{{
			Name: "ceph", Object: desired.Object{APIVersion: "v1", Kind: "Pod", Name: "ceph"}, Condition: "Ready", For: desired.Duration(time.Second),
		}}
	}
	mustFinish(s, events.GoalApply)
	return s
}

func drawEdits(t *rapid.T, s *sim) {
	names := slices.Sorted(maps.Keys(edits))
	for range rapid.IntRange(1, 3).Draw(t, "edits") {
		edits[rapid.SampledFrom(names).Draw(t, "edit")](t, s)
	}
}

// detour starts a run that is narrowed, or a reboot, and drops it part of the way.
func detour(t *rapid.T, s *sim) {
	options, goal := s.options, rapid.SampledFrom([]events.Goal{events.GoalApply, events.GoalReboot}).Draw(t, "goal")
	if goal == events.GoalReboot {
		s.options = events.Options{}
	}
	if only := rapid.SampledFrom(append([]string{"", events.OnlyRepair, events.OnlyControlPlane}, s.names()...)).Draw(t, "only"); only != "" {
		s.options.Only = []string{only}
	}
	// Two draws, since rapid favours small numbers and most phases come late.
	phases := 5*rapid.IntRange(0, 20).Draw(t, "phases") + rapid.IntRange(0, 4).Draw(t, "more")
	s.mishaps = []*mishap{{spare: phases, times: 1, strike: func(j *job) { j.stop(events.Permanent, "bad luck") }}}
	s.run(goal)
	s.options, s.mishaps = options, nil
	if rapid.Bool().Draw(t, "edit again") {
		drawEdits(t, s)
	}
}

func TestPlanForetellsDayTwo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawLive(t)
		drawEdits(t, s)
		if rapid.Bool().Draw(t, "log lost") {
			s.loseLog()
		}
		mustFollowPlan(s, events.GoalApply)
		s.checkBuilt()

		s.options = events.Options{}
		mustFollowPlan(s, events.GoalReboot)
		for _, name := range s.names() {
			if boots := s.host(name).boots; boots != 1 {
				t.Fatalf("%s was rebooted %d times", name, boots)
			}
		}
	})
}

// The invariants are checked all along.
func TestDayTwoConvergesOnceFaultsStop(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawLive(t)
		cordoned := s.host(rapid.SampledFrom(s.names()).Draw(t, "cordoned")).node()
		cordoned.cordoned = true
		drawEdits(t, s)
		for range rapid.IntRange(0, 2).Draw(t, "detours") {
			detour(t, s)
		}
		storm(t, s)
		s.checkReplay()

		s.heal()
		s.pass(forever)
		// With the log lost, a name that was pruned is unknown, and is refused.
		c := s.clusters[0]
		s.options.Prune = slices.DeleteFunc(s.options.Prune, func(name string) bool { return c.nodes[name] == nil })
		mustFinish(s, events.GoalApply)
		s.checkBuilt()
		for name, node := range c.nodes {
			if node.cordoned != (node == cordoned) || !slices.Contains(s.names(), name) {
				t.Fatalf("%s is left as %+v", name, node)
			}
		}
		s.options = events.Options{}
		if plan := s.plan(events.GoalApply); !plan.Idle() {
			t.Fatalf("the run was done, and the plan is %+v", plan.Steps)
		}
	})
}
