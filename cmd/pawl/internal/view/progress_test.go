package view

import (
	"strings"
	"testing"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines"
)

func TestProgressShowsOnlyRejectionsThatNeedTheOperator(t *testing.T) {
	for code, needed := range map[events.Code]bool{
		events.GateShut: false, events.StaleRequest: false, events.JoinWhenJoined: false, events.IllegalTransition: false,
		events.ContinueAfterUnhealthy: true, events.NotApproved: true, events.ClusterPaused: true,
	} {
		e := events.Event{Cluster: "prod", Sequence: 1, Data: events.StepRejected{
			StepRef: events.StepRef{Step: events.Label}, Code: code, Blockers: []events.Blocker{{Node: "w1", Check: "ready", Saw: "it is not"}},
		}}
		var plain, verbose, audit strings.Builder
		NewProgress(&plain, machines.New("prod"), false).Take(e, true)
		NewProgress(&verbose, machines.New("prod"), true).Take(e, true)
		History(&audit, e, false)
		shows := func(out *strings.Builder) bool {
			return strings.Contains(out.String(), "label rejected") && strings.Contains(out.String(), "w1: ready: it is not")
		}
		if shows(&plain) != needed || !needed && strings.Contains(plain.String(), "rejected") || !shows(&verbose) || !shows(&audit) {
			t.Errorf("%s is shown as %q, with -v as %q, and in the audit as %q", code, &plain, &verbose, &audit)
		}
	}
}
