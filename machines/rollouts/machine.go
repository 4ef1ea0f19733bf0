package rollouts

import (
	"fmt"
	"slices"

	"github.com/pawl/pawl/events"
)

// A machine has the states that may follow each.
type machine map[events.RolloutState][]events.RolloutState

var (
	rolloutMachine = machine{
		events.RolloutRolling: {events.RolloutStopped, events.RolloutDone, events.RolloutCancelled},
		events.RolloutStopped: {events.RolloutRolling, events.RolloutCancelled},
	}
	waveMachine = machine{
		events.RolloutPending: {events.RolloutHeld, events.RolloutRolling},
		events.RolloutHeld:    {events.RolloutRolling},
		events.RolloutRolling: {events.RolloutSoaking},
		events.RolloutSoaking: {events.RolloutRolling, events.RolloutDone},
	}
	memberMachine = machine{
		events.RolloutPending: {events.RolloutRolling},
		events.RolloutRolling: {events.RolloutSoaking, events.RolloutStopped},
		events.RolloutSoaking: {events.RolloutStopped},
		events.RolloutStopped: {events.RolloutSoaking, events.RolloutPending},
	}
)

func (d *decision) moveRollout(r *rollout, to events.RolloutState, reason string) {
	d.move(rolloutMachine, events.RolloutMoved{Rollout: r.Rollout, From: r.state, To: to, Reason: reason})
}

func (d *decision) moveWave(r *rollout, w *wave, to events.RolloutState, reason string) {
	d.move(waveMachine, events.RolloutMoved{Rollout: r.Rollout, Wave: w.Name, From: w.state, To: to, Reason: reason})
}

func (d *decision) moveMember(r *rollout, w *wave, m *member, to events.RolloutState, reason string) {
	d.move(memberMachine, events.RolloutMoved{Rollout: r.Rollout, Wave: w.Name, Cluster: m.name, From: m.state, To: to, Reason: reason})
}

// move panics at a transition that the machine lacks, so that none is ever logged.
func (d *decision) move(m machine, move events.RolloutMoved) {
	if !slices.Contains(m[move.From], move.To) {
		panic(fmt.Sprintf("an illegal transition: %+v", move))
	}
	d.emit("", move)
}
