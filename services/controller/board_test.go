package controller

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"os"
	"testing"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/stream"
	"github.com/pawl/pawl/machines"
	"github.com/pawl/pawl/machines/rollouts"
)

// orderedSession is that of a built cluster, of which a rollout wants a change.
func orderedSession(t *testing.T) (*session, order) {
	t.Helper()
	log, err := os.ReadFile("../../machines/testdata/format1/pool.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	leader := &term{controller: &controller{Config: Config{Log: slog.Default()}}}
	leader.fleet = newFleet(leader)
	s := &session{driver: &driver{desk: newDesk(leader, "prod")}, state: machines.New("prod")}
	for line := range bytes.Lines(log) {
		var e events.Event
		if err := json.Unmarshal(line, &e); err != nil {
			t.Fatal(err)
		}
		if s.state.Apply(e); !s.state.Running() { // the sample goes on to a reset
			break
		}
	}
	o := order{rollouts.Order{ID: events.Fleet + "/next", Due: true}, `{"kubelet": {"maxPods": 77}}`}
	s.fleet.board.issue(map[string]order{"prod": o})
	return s, o
}

func TestAQueuedOrderIsWithdrawnOnceItWouldNotBeMade(t *testing.T) {
	for name, meanwhile := range map[string]func(*session, order){
		"the rollout is cancelled": func(s *session, _ order) { s.fleet.board.issue(nil) },
		"the rollout has stopped": func(s *session, o order) {
			o.Due = false
			s.fleet.board.issue(map[string]order{"prod": o})
		},
		"the cluster is paused": func(s *session, _ order) {
			s.state.Decide(time.Now(), events.Event{ID: "pause", Data: events.Paused{}})
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, o := orderedSession(t)
			want, ok := s.state.Request(time.Now(), o.Order, o.change).(events.Desired)
			request := stream.Own(events.Event{ID: o.ID, Data: want})
			if !ok || s.withdraws(request) {
				t.Fatal("an order that is due makes no request, or has it withdrawn")
			}
			if meanwhile(s, o); !s.withdraws(request) {
				t.Error("the request stands")
			}
		})
	}
}

func TestARolloutHearsOfAClusterThatHasLostItsLog(t *testing.T) {
	s, o := orderedSession(t)
	b := s.fleet.board
	b.list([]string{"prod", "junk"})
	b.drop("prod")
	b.drop("junk")
	standings, complete := b.read()
	if got := standings["prod"]; got.Order != o.ID || got.Trouble == "" || len(standings) != 1 || !complete {
		t.Errorf("the standings are %+v, and complete is %v", standings, complete)
	}
}
