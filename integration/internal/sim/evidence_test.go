package sim

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl/events"
)

func count[T events.Data](log []events.Event, matches func(events.Event, T) bool) (n int) {
	for _, e := range log {
		if data, ok := e.Data.(T); ok && matches(e, data) {
			n++
		}
	}
	return n
}

func TestAStepsOwnEvidenceSavesAProbe(t *testing.T) {
	probes := func(reports bool) int {
		tr := NewTranscript()
		tr.reportsUnasked = reports
		play(t, tr, "given cp1 w1")
		return count(tr.log, func(e events.Event, _ events.HostObserved) bool { return e.NodeName == "w1" })
	}
	// It is prepared, and joins.
	if with, without := probes(true), probes(false); with > without-2 {
		t.Errorf("w1 was probed %d times, and %d with no evidence from its steps", with, without)
	}
}

func TestAWatchIsHeardOnlyIfItIsNews(t *testing.T) {
	tr := NewTranscript()
	play(t, tr, "given cp1 w1 w2\nhold reboot w1 launched\nreboot 10s\nsick w2")
	tr.reportsUnasked = true
	tr.sendWatch()
	reports := slices.Clone(tr.inbox)
	if got := play(t, tr, "wait 0s"); !strings.Contains(got, "w2 healthy -> unhealthy") || strings.Contains(got, "w1 ") {
		t.Errorf("the watch should tell of w2, and not of w1, which a step is changing:%s", got)
	}
	logged := len(tr.log)
	tr.inbox = reports
	play(t, tr, "wait 0s")
	if len(tr.log) != logged {
		t.Errorf("the same reports were taken again: %v", tr.log[logged:])
	}
}

func TestOnlyAFreshGrantToTheSameClaimIsRepeated(t *testing.T) {
	tr := NewTranscript()
	play(t, tr, "list cp1\nhold prepare cp1 launched\napply 0s")
	grant := tr.log[len(tr.log)-1]
	ref := grant.Data.(events.StepStarted).StepRef
	recall := func(claim string, age time.Duration) events.Data {
		verdicts := tr.state.Recall(grant.Time.Add(age), events.Event{ID: claim, Data: events.StepClaimed{StepRef: ref}})
		return append(verdicts, events.Event{})[0].Data
	}
	const life = 30 * time.Second
	if _, ok := recall(grant.Cause, life).(events.StepStarted); !ok {
		t.Error("a fresh grant is not repeated")
	}
	if _, ok := recall(grant.Cause, life+1).(events.StepAttached); !ok {
		t.Error("an old grant does not become an attachment")
	}
	if got := recall("another", 0); got != nil {
		t.Errorf("another claim gets %v", got)
	}
	play(t, tr, "release\nwait")
	if got := recall(grant.Cause, 0); got != nil {
		t.Errorf("the claim of a step that is over gets %v", got)
	}
}

func TestAGrantNamesItsException(t *testing.T) {
	tr := NewTranscript()
	play(t, tr, "given cp1 w1\nreboot")
	for node, want := range map[string][]string{"cp1": {"planned-downtime"}, "w1": nil} {
		if count(tr.log, func(e events.Event, start events.StepStarted) bool {
			return start.Step == events.Reboot && e.NodeName == node && slices.Equal(start.Exceptions, want)
		}) != 1 {
			t.Errorf("no reboot of %s names the exceptions %v", node, want)
		}
	}
}

func TestACloudThatFailsIsNotHammered(t *testing.T) {
	tr := NewTranscript()
	play(t, tr, "cloud\npool w 1\ngiven cp1\nhold delete-server prod-daeb-w-1 withdrawn\napply --replace prod-daeb-w-1 0s")
	tr.mishaps = append(tr.mishaps, &mishap{step: events.DeleteServer, phase: "deleted", times: 1, strike: func(j *Job) { j.outage = noRoute() }})
	before := len(tr.log)
	play(t, tr, "release\nwait 1m")
	if asked := count(tr.log[before:], func(events.Event, events.CloudRequested) bool { return true }); asked == 0 || asked > 60 {
		t.Errorf("the cloud was asked %d times in a minute", asked)
	}
}

const upgradeTwoAtOnce = `set {"rollout": {"maxUnavailable": "2"}}
given cp1 cp2 cp3 w1 w2 w3 w4
set {"kubernetes": "1.34.4"}
`

// If both were requested at once, the control plane's claim could come first, and the worker's would be refused.
func TestAControlPlanesTurnWaitsForTheCanarysClaim(t *testing.T) {
	tr := NewTranscript()
	play(t, tr, upgradeTwoAtOnce+"apply")
	var drains []string
	for _, e := range tr.log {
		if r, ok := e.Data.(events.StepRequested); ok && r.Step == events.Drain {
			drains = append(drains, "request "+e.NodeName)
		} else if start, ok := e.Data.(events.StepStarted); ok && start.Step == events.Drain {
			drains = append(drains, "start "+e.NodeName)
		}
	}
	if want := []string{"request w1", "start w1", "request cp1", "start cp1"}; !slices.Equal(drains[:len(want)], want) {
		t.Errorf("the drains went %q", drains)
	}
}

func TestNoTurnIsProbedForWhileAnotherEnds(t *testing.T) {
	tr := NewTranscript()
	play(t, tr, upgradeTwoAtOnce+"hold confirm w3 launched\napply 0s")
	ended := slices.IndexFunc(tr.log, func(e events.Event) bool {
		end, ok := e.Data.(events.StepFinished)
		return ok && end.Step == events.Confirm && e.NodeName == "w2"
	})
	if probes := count(tr.log[ended:], func(e events.Event, _ events.HostObserved) bool { return e.NodeName != "w2" }); probes > 0 {
		t.Errorf("%d hosts were probed for w4's turn, which the end of w3's would void", probes)
	}
	if got := play(t, tr, "release\nwait"); !strings.Contains(got, "run done") {
		t.Errorf("the run did not go on:%s", got)
	}
}
