package services_test

import (
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/internal/ssh/sshtest"
)

func TestNewServicesAttachToARunningStep(t *testing.T) {
	for name, askAgain := range map[string]bool{"by redelivery": false, "in a new run": true} {
		t.Run(name, func(t *testing.T) {
			h, s := newHosts(t), newStore(t)
			release := hold(t, h.cp1, events.Init)
			run := s.ask(h.desire())
			midStep(s, h.cp1, events.Init)

			s.stop()
			s.start()
			if askAgain {
				run = s.ask(h.desire())
			}
			await(s, func(_ events.Event, a events.StepAttached) bool { return a.Step == events.Init })
			release()

			s.ends(run, events.Done, "")
			h.wantBuiltOnce(s)
		})
	}
}

func TestADroppedLinkRunsNoSecondCopy(t *testing.T) {
	// The executor loses the answer to its launch, or one to its wait.
	for _, script := range []string{"launch", "await"} {
		t.Run(script, func(t *testing.T) {
			h, s := newHosts(t), newStore(t)
			release := hold(t, h.w1, events.Join)
			var dropped atomic.Bool
			h.w1.Replying = func(r sshtest.Request) {
				if r.Name == script && len(h.w1.Launched()) == 2 && !dropped.Swap(true) {
					h.w1.Drop()
				}
			}
			run := s.ask(h.desire())
			await(s, func(_ events.Event, p events.StepProgressed) bool {
				return p.Step == events.Join && strings.HasPrefix(p.Message, "the connection was lost; reconnecting for up to 5m0s, until ")
			})
			midStep(s, h.w1, events.Join)
			release()

			s.ends(run, events.Done, "")
			h.wantBuiltOnce(s)
			if n := count(s, func(_ events.Event, f events.StepFinished) bool { return f.Fault != nil }); n > 0 {
				t.Errorf("%d steps failed, though every job succeeded", n)
			}
		})
	}
}

func TestOldRequestsThatComeAgainAreRejected(t *testing.T) {
	h, s := newHosts(t), newStore(t)
	s.apply(h.desire())

	// A new consumer starts at the beginning of the log.
	s.stop()
	js, err := jetstream.New(s.conn)
	check(t, err)
	check(t, js.DeleteConsumer(s.ctx, "PAWL_LOG", "executor"))
	history := s.log()
	s.start()

	var join events.StepRejected
	for _, r := range history {
		if request, ok := r.Data.(events.StepRequested); ok {
			verdict := await(s, func(_ events.Event, no events.StepRejected) bool { return no.ID == request.ID })
			if request.Step == events.Join {
				join = verdict.Data.(events.StepRejected)
			}
		}
	}
	if join.Code != events.JoinWhenJoined {
		t.Errorf("the old join got %+v, want %s", join, events.JoinWhenJoined)
	}
	h.wantBuiltOnce(s)
}

func TestANewControllerTakesUpAWaitingRun(t *testing.T) {
	h, s := newHosts(t), newStore(t)
	h.SetEndpoint(false)
	run := s.ask(h.desire())
	awaitShutEndpoint(s)

	// Between two probes, the inbox holds nothing that names the cluster.
	s.stop()
	h.SetEndpoint(true)
	s.start()

	s.ends(run, events.Done, "")
	h.wantBuiltOnce(s)
}
