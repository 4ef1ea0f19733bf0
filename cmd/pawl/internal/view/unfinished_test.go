package view

import (
	"strings"
	"testing"

	"github.com/pawl/pawl/events"
)

func TestAnUnfinishedRebootShowsEverywhere(t *testing.T) {
	result := events.Result{Outcome: events.Failed, Code: events.StepFailed, Failures: []events.Failure{
		{Node: "w1", Step: events.Drain, Fault: events.Fault{Message: "a budget holds its pod"}},
	}}
	plan := events.Plan{Status: events.Status{
		Cluster: "prod", Phase: events.PhaseHealthy, Nodes: []events.NodeStatus{{Name: "w1", State: events.Healthy}},
		Unfinished: &events.Unfinished{RunStatus: events.RunStatus{ID: "r1", Goal: events.GoalReboot, Result: &result}, Left: []string{"w1", "w2"}},
	}}
	x := Explanation{Node: plan.Status.Nodes[0], Logged: events.Healthy, Probed: true}
	x.AddPlan(plan)

	var status, planned, explained strings.Builder
	Status(&status, plan.Status)
	Plan(&planned, plan)
	Explain(&explained, x)
	for _, text := range []string{status.String(), planned.String(), explained.String()} {
		if !strings.Contains(text, "w1: drain: a budget holds its pod") || !strings.Contains(text, "Not rebooted: w1, w2") {
			t.Errorf("the reboot does not show in:\n%s", text)
		}
	}
	if !strings.Contains(explained.String(), "What comes next: its reboot") {
		t.Errorf("its reboot is not what comes next:\n%s", &explained)
	}
}

func TestANodeThatWasNotCheckedIsNotCalledHealthy(t *testing.T) {
	var text strings.Builder
	Status(&text, events.Status{Cluster: "prod", Phase: events.PhaseUnknown, Nodes: []events.NodeStatus{{Name: "w1", State: events.Healthy, Unchecked: true}}})
	if strings.Contains(text.String(), "healthy") || !strings.Contains(text.String(), "not checked") {
		t.Errorf("got:\n%s", &text)
	}
}
