package main

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/integration/internal/sim"
	"github.com/pawl/pawl/machines"
)

// BenchmarkDecide is the machines' share of an upgrade, with no NATS, for profiling.
func BenchmarkDecide(b *testing.B) {
	for _, nodes := range []int{500, 5000} {
		b.Run(fmt.Sprint(nodes), func(b *testing.B) {
			var deciding time.Duration
			for b.Loop() {
				world, state := sim.NewWorld(time.Unix(0, 0)), machines.New("big")
				m := desired.Cluster{Name: "big", Kubernetes: before, Endpoint: desired.Endpoint{Host: sim.BalancerHost, Port: 6443},
					Network: desired.Network{Pods: "100.64.0.0/10", Services: "10.96.0.0/12"}}
				m.ControlPlane = []desired.Host{world.Host("cp1"), world.Host("cp2"), world.Host("cp3")}
				for i := range nodes - 3 {
					m.Workers = append(m.Workers, world.Host(fmt.Sprint("w", i+1)))
				}
				if err := m.Rollout.MaxUnavailable.UnmarshalText([]byte("10%")); err != nil {
					b.Fatal(err)
				}
				play(b, state, world, &m)
				m.Kubernetes = after
				deciding += play(b, state, world, &m)
			}
			b.ReportMetric(float64(deciding.Microseconds())/float64(b.N*nodes), "µs/node")
		})
	}
}

// play takes a run to its end, and returns the time spent deciding.
func play(b *testing.B, state *machines.State, world *sim.World, m *desired.Cluster) (deciding time.Duration) {
	const fold = 30 // inputs to a decision, as under load
	text, err := json.Marshal(m)
	if err != nil {
		b.Fatal(err)
	}
	inbox, requests := []events.Event{{ID: m.Kubernetes.String(), Data: events.Desired{Manifest: string(text)}}}, map[string]events.StepRequested{}
	for now := time.Unix(0, 0); ; {
		inputs := inbox[:min(len(inbox), fold)]
		began := time.Now()
		batch, wake := state.Decide(now, inputs...)
		deciding += time.Since(began)
		if inbox = inbox[len(inputs):]; len(inputs)+len(batch) == 0 {
			now = wake
		}
		for _, e := range batch {
			switch data := e.Data.(type) {
			case events.ProbeRequested:
				inbox = append(inbox, world.Answer(e)...)
			case events.StepRequested:
				claim := e.Answer(events.Executor, events.StepClaimed{StepRef: events.StepRef{ID: data.ID, Step: data.Step}})
				claim.ID, requests[data.ID] = e.ID, data
				inbox = append(inbox, claim)
			case events.StepStarted:
				inbox = append(inbox, e.Answer(events.Executor, world.Begin("store", requests[data.ID], m).Finish()))
			case events.RunFinished:
				if data.Outcome != events.Done {
					b.Fatalf("the run ended with %+v", data.Result)
				}
				return deciding
			}
		}
	}
}
