package rollouts_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/rollouts"
)

const twoWaves = `{kind: Rollout, name: next, change: {kubernetes: 1.35.0}, waves: [
  {name: first, selector: env=dev, soak: 1h}, {name: rest, selector: env, maxConcurrent: 2, approval: true}]}`

// A bench is a fleet of dev1, dev2 and prod1 to prod3, whose standings a test sets.
type bench struct {
	*testing.T
	fleet     *rollouts.Fleet
	standings rollouts.Standings
	now       time.Time
	requests  int
	log       []events.Event
}

func newBench(t *testing.T) *bench {
	b := &bench{T: t, fleet: rollouts.New(), standings: rollouts.Standings{"other": {Listed: true}}, now: time.Unix(1e9, 0)}
	for _, name := range []string{"dev1", "dev2", "prod1", "prod2", "prod3"} {
		b.standings[name] = rollouts.Standing{Listed: true, Labels: map[string]string{"env": name[:len(name)-1]}}
	}
	return b
}

// says decides, and requires those transitions and refusals. It returns with each cluster aware of its order.
func (b *bench) says(want string, words ...events.Data) {
	b.Helper()
	var inputs []events.Event
	for _, word := range words {
		b.requests++
		inputs = append(inputs, events.Event{ID: fmt.Sprint(b.requests), Data: word})
	}
	batch, _ := b.fleet.Decide(b.now, b.standings, append(inputs, inputs...)...)
	b.log = append(b.log, batch...)
	var got []string
	for _, e := range batch {
		switch data := e.Data.(type) {
		case events.RolloutMoved:
			got = append(got, cmp.Or(data.Cluster, data.Wave, data.Rollout)+" "+string(data.To))
		case events.DesiredRefused:
			got = append(got, data.Problems[0].Message)
		}
	}
	if strings.Join(got, ", ") != want {
		b.Fatalf("got %q, want %q", strings.Join(got, ", "), want)
	}
	for name, order := range b.fleet.Orders() {
		b.set(name, func(s *rollouts.Standing) {
			if s.Order != order.ID {
				s.Order, s.Trouble = order.ID, ""
			}
		})
	}
}

func (b *bench) set(name string, change func(*rollouts.Standing)) {
	s := b.standings[name]
	change(&s)
	b.standings[name] = s
}

func (b *bench) wellAfter(d time.Duration, names ...string) {
	b.now = b.now.Add(d)
	for _, name := range names {
		b.set(name, func(s *rollouts.Standing) { s.Changed, s.Trouble, s.Checked = true, "", b.now })
	}
}

func (b *bench) troubled(name string) {
	b.set(name, func(s *rollouts.Standing) { s.Trouble, s.Unfit, s.Checked = "it halted", "it halted", time.Time{} })
}

func (b *bench) soaking() {
	b.Helper()
	b.says("first rolling, dev1 rolling", events.RolloutDesired{Rollout: twoWaves})
	b.wellAfter(time.Minute, "dev1")
	b.says("dev1 soaking, dev2 rolling")
	b.wellAfter(time.Minute, "dev2")
	b.says("dev2 soaking, first soaking")
}

func steer(action events.Action, wave string) events.Data {
	return events.RolloutSteered{Rollout: "next", Action: action, Wave: wave}
}

func TestASoakEndsOnlyOnEvidenceFromAfterItAndAfterTheApproval(t *testing.T) {
	b := newBench(t)
	b.soaking()
	b.wellAfter(2*time.Hour, "dev1")
	b.says("")
	b.wellAfter(0, "dev2")
	b.says("rest awaiting-approval")
	if status := b.fleet.Status("next", b.standings)[0]; !status.Held() || status.Waiting != "wave rest needs an approval" {
		t.Errorf("its status is %+v", status)
	}
	b.now = b.now.Add(48 * time.Hour)
	b.says("", steer(events.Approve, "rest"))
	b.wellAfter(time.Second, "dev1", "dev2")
	b.says("first done, rest rolling, prod1 rolling, prod2 rolling")
	b.wellAfter(time.Minute, "prod1", "prod2")
	b.says("prod1 soaking, prod2 soaking, prod3 rolling")
	b.wellAfter(time.Minute, "prod1", "prod2", "prod3")
	b.says("prod3 soaking, rest soaking, rest done, next done")
	b.says("the rollout next is there already, and is done", events.RolloutDesired{Rollout: twoWaves})
}

func TestTroubleInASoakStopsItAndTheRepairBeginsItAnew(t *testing.T) {
	b := newBench(t)
	b.soaking()
	b.says("", steer(events.Approve, "rest"))
	b.troubled("dev1")
	b.wellAfter(2*time.Hour, "dev2")
	b.says("dev1 stopped, next stopped, first rolling")
	b.wellAfter(time.Minute, "dev1")
	b.says("dev1 soaking, next rolling, first soaking")
	b.wellAfter(59*time.Minute, "dev1", "dev2")
	b.says("")

	// It came and went while no controller watched, and only the cluster's log has it.
	b.set("dev2", func(s *rollouts.Standing) { s.TroubledAt = b.now })
	b.wellAfter(time.Hour, "dev1", "dev2")
	b.says("first rolling, first soaking")
}

func TestOnlyARetryAsksAgainAndThatClusterGoesAlone(t *testing.T) {
	b := newBench(t)
	wide := events.RolloutDesired{Rollout: `{kind: Rollout, name: next, change: {kubernetes: 1.35.0}, waves: [{name: all, selector: env=prod, maxConcurrent: 2}]}`}
	b.says("all rolling, prod1 rolling, prod2 rolling", wide)
	first := b.fleet.Orders()["prod2"]
	b.troubled("prod2")
	b.wellAfter(time.Minute, "prod1")
	b.says("prod1 soaking, prod2 stopped, next stopped")
	b.says("the rollout next is there already, and is stopped", wide)
	b.says("prod2 pending, next rolling, prod2 rolling", steer(events.Retry, ""))
	if again := b.fleet.Orders()["prod2"]; !again.Due || again.ID == first.ID {
		t.Errorf("the order was %+v, and is %+v", first, again)
	}
	b.says("")
	b.wellAfter(time.Minute, "prod2")
	b.says("prod2 soaking, prod3 rolling")
	b.says("next cancelled", steer(events.Cancel, ""))
	if len(b.fleet.Orders())+len(b.fleet.Changes()) > 0 {
		t.Error("a cancelled rollout still has orders, or needs its text")
	}
}

func TestAClusterThatIsNotReadyIsPassedOverAndWaitedFor(t *testing.T) {
	b := newBench(t)
	b.set("dev1", func(s *rollouts.Standing) { s.Busy = "it is paused" })
	b.says("first rolling, dev2 rolling", events.RolloutDesired{Rollout: twoWaves})
	b.wellAfter(2*time.Hour, "dev2")
	b.says("dev2 soaking")
	if waiting := b.fleet.Status("", b.standings)[0].Waiting; waiting != "dev1: it is paused" {
		t.Errorf("it waits for %q", waiting)
	}
}

func TestRefusals(t *testing.T) {
	b := newBench(t)
	edited := func(from, to string) events.Data {
		return events.RolloutDesired{Rollout: strings.Replace(twoWaves, from, to, 1)}
	}
	b.says(`there is no rollout "next"`, steer(events.Cancel, ""))
	b.says("chooses no cluster that an earlier wave has not: see the labels in pawl status -o json", edited("env=dev", "env=dve"))
	plan, err := b.fleet.Plan(events.RolloutDesired{Rollout: twoWaves}, b.standings)
	if err != nil {
		t.Fatal(err)
	}
	b.standings["prod4"] = b.standings["prod3"]
	b.says("its waves choose other clusters than when its plan was made", events.RolloutDesired{Rollout: twoWaves, Approval: plan.Approval})
	b.soaking()
	b.says("another rollout of this name is rolling: let it end, or cancel it", edited("1h", "0s"))
	b.says("chooses dev1, which is in the rollout next: let that end, or cancel it", edited("next", "other"))
	b.says("the wave first needs no approval", steer(events.Approve, "first"))
	b.says(`the rollout next has no wave ""`, steer(events.Approve, ""))
	b.says("the rollout next has not stopped", steer(events.Retry, ""))
	b.says("the action must be approve, retry or cancel", steer("skip", ""))
}

// tear replays the log without its last event.
func (b *bench) tear() {
	b.fleet, b.log = rollouts.New(), b.log[:len(b.log)-1]
	for _, e := range b.log {
		b.fleet.Apply(e)
	}
	b.fleet.Status("", b.standings)
}

func TestADecisionThatWasStoredInPartIsFinished(t *testing.T) {
	b := newBench(t)
	b.soaking()
	b.says("next cancelled", steer(events.Cancel, ""))
	b.tear()
	b.says("next cancelled")

	b = newBench(t)
	b.says("only rolling, dev1 rolling, dev2 rolling", events.RolloutDesired{
		Rollout: `{kind: Rollout, name: next, change: {kubernetes: 1.35.0}, waves: [{name: only, selector: env=dev, maxConcurrent: 2}]}`,
	})
	b.wellAfter(time.Minute, "dev1", "dev2")
	b.says("dev1 soaking, dev2 soaking, only soaking, only done, next done")
	b.tear()
	b.says("next done")
}
