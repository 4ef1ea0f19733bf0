package stage_test

import (
	"context"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/events/stream"
	"github.com/pawl/pawl/integration/internal/sim"
	"github.com/pawl/pawl/integration/internal/stage"
	"github.com/pawl/pawl/machines"
)

func TestMain(m *testing.M) {
	stage.Understudy()
	os.Exit(m.Run())
}

// A fleet is the real controller, and the clusters dev and prod on simulated hosts.
type fleet struct {
	*testing.T
	*stage.Stage
	ctx       context.Context
	dev, prod *stage.Cluster
}

func newFleet(t *testing.T) fleet {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	s, err := stage.Start(ctx, stage.Options{Watch: 300 * time.Millisecond})
	f := fleet{T: t, Stage: s, ctx: ctx}
	f.check(err)
	t.Cleanup(func() { f.check(s.Close()) })
	for name, c := range map[string]**stage.Cluster{"dev": &f.dev, "prod": &f.prod} {
		*c = s.Add(name, desired.Version{Major: 1, Minor: 34, Patch: 2}, 3, 2)
		(*c).Manifest.Labels = map[string]string{"env": name}
		f.apply(*c)
	}
	return f
}

func (f fleet) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fleet) apply(c *stage.Cluster) {
	f.Helper()
	if result, err := c.Apply(f.ctx, time.Minute, nil); err != nil || result.Outcome != events.Done {
		f.Fatalf("%s ended with %+v, and error %v", c.Manifest.Name, result, err)
	}
}

func (f fleet) send(word events.Data) {
	f.Helper()
	_, err := f.Submit(f.ctx, events.Fleet, word)
	f.check(err)
}

func (f fleet) roll(change string) {
	f.Helper()
	f.send(events.RolloutDesired{Actor: events.Actor{User: "ada"}, Rollout: `{kind: Rollout, name: next, timeout: 2s, change: ` + change + `, waves: [
		{name: first, selector: env=dev, soak: 1s}, {name: rest, selector: env=prod, approval: true}]}`})
}

// await returns once the rollout is in a state, and waits for something of which it says those words.
func (f fleet) await(state events.RolloutState, waiting string) {
	f.Helper()
	for poll := time.Tick(20 * time.Millisecond); ; <-poll {
		all, err := stream.Rollouts.Ask(f.ctx, f.Client, events.Fleet, "next")
		if len(all) == 1 && all[0].State == state && strings.Contains(all[0].Waiting, waiting) {
			return
		}
		if deadline, _ := f.ctx.Deadline(); time.Until(deadline) < 5*time.Second {
			f.Fatalf("it is not %s for %q, but %+v, with error %v", state, waiting, all, err)
		}
	}
}

// replay reads a whole log, and checks its snapshots.
func (f fleet) replay(cluster string) (state *machines.State, runs []events.RunStarted, snapshots int) {
	f.Helper()
	state = machines.New(cluster)
	state.Verify()
	_, err := f.Replay(f.ctx, cluster, func(r stream.Record) {
		state.Apply(r.Event)
		switch data := r.Data.(type) {
		case events.RunStarted:
			runs = append(runs, data)
		case events.SnapshotTaken:
			snapshots++
		}
	})
	f.check(err)
	f.check(state.Err())
	return state, runs, snapshots
}

func TestARolloutStopsOutlastsItsControllerAndGoesOn(t *testing.T) {
	f := newFleet(t)
	f.roll(`{kubernetes: 1.34.3, apiServer: {extraArgs: {audit-log-path: /var/log/hush}}}`)
	f.await(events.RolloutRolling, "needs an approval")
	f.dev.Touch(func(w *sim.World) { w.Balancer = sim.Broken })
	f.await(events.RolloutStopped, "dev: ")
	f.send(events.RolloutSteered{Rollout: "next", Action: events.Approve, Wave: "rest"})
	f.check(f.KillController())
	f.check(f.StartController())
	f.await(events.RolloutStopped, "dev: ")
	if _, runs, _ := f.replay("prod"); len(runs) != 1 {
		t.Fatalf("prod has had %d runs", len(runs))
	}

	f.dev.Touch(func(w *sim.World) { w.Balancer = sim.Working })
	f.await(events.RolloutDone, "")
	for _, name := range []string{"dev", "prod"} {
		state, runs, snapshots := f.replay(name)
		behind := slices.ContainsFunc(state.Status().Nodes, func(n events.NodeStatus) bool { return n.Version.Patch != 3 })
		if behind || len(runs) != 2 || runs[1].Reason != "rollout next" || runs[1].Actor.User != "ada" || snapshots == 0 {
			t.Errorf("%s has %d snapshots, the runs %+v, and the nodes %+v", name, snapshots, runs, state.Status().Nodes)
		}
	}
	for _, name := range []string{"dev", events.Fleet} {
		_, err := f.Replay(f.ctx, name, func(r stream.Record) {
			if strings.Contains(string(r.Raw), "hush") {
				t.Errorf("the log of %s has free text: %.300s", name, r.Raw)
			}
		})
		f.check(err)
	}
}

func TestAChangeThatWasTakenBackStaysOutUntilARetry(t *testing.T) {
	f := newFleet(t)
	const change = `{kubelet: {maxPods: 50}}`
	f.roll(change)
	f.await(events.RolloutRolling, "needs an approval")
	f.apply(f.dev)
	f.await(events.RolloutStopped, "does not have the change")
	f.roll(change)
	f.send(events.RolloutSteered{Rollout: "next", Action: events.Retry})
	f.await(events.RolloutRolling, "needs an approval")
	if state, runs, _ := f.replay("dev"); len(runs) != 4 || string(state.InForce().Kubelet["maxPods"]) != "50" {
		t.Errorf("dev has had %d runs, and has %s", len(runs), state.InForce().Kubelet)
	}
}

func TestAClustersRefusalStopsARollout(t *testing.T) {
	f := newFleet(t)
	f.roll(`{kubernetes: 1.33.1}`)
	f.await(events.RolloutStopped, "dev: it refused the change")
	if state, runs, _ := f.replay("dev"); len(runs) != 1 || state.InForce().Kubernetes.Minor != 34 {
		t.Errorf("dev has had %d runs, and is to have %s", len(runs), state.InForce().Kubernetes)
	}
}

func TestARolloutUndoesNoEditByHand(t *testing.T) {
	f := newFleet(t)
	f.dev.Manifest.Kubelet = desired.Fields{"maxPods": []byte("50")}
	f.apply(f.dev)
	f.dev.Touch(func(w *sim.World) { w.EditKubelet("w1") })
	f.awaitDrift("dev")
	f.roll(`{kubernetes: 1.34.3}`)
	f.await(events.RolloutRolling, "dev: it needs an apply: w1")
	f.apply(f.dev)
	f.await(events.RolloutRolling, "needs an approval")
}

func (f fleet) awaitDrift(cluster string) {
	f.Helper()
	f.check(f.Follow(f.ctx, cluster, stream.Head{}, func(r stream.Record) bool {
		drift, _ := r.Data.(events.Drifted)
		return len(drift.Steps) == 0
	}))
}

func TestAClusterThatHadTheChangeAndLosesItStopsARollout(t *testing.T) {
	f := newFleet(t)
	f.roll(`{kubernetes: 1.34.2}`)
	f.await(events.RolloutRolling, "needs an approval")
	f.dev.Manifest.Kubernetes.Patch++
	f.apply(f.dev)
	f.await(events.RolloutStopped, "does not have the change")
}
