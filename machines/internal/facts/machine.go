package facts

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/looplab/fsm"

	"github.com/pawl/pawl/events"
)

// An Event is a name in the node machine's table.
type Event string

// Each step on a node names one of these. It may be claimed only where the table has
// that event, which fires when the step succeeds.
const (
	Create  Event = "create"
	Prepare Event = "prepare"
	Init    Event = "init"
	Finish  Event = "finish"
	Join    Event = "join"
	Undo    Event = "undo"
	Tend    Event = "tend"
	Change  Event = "change"
	Restart Event = "restart"
	Visit   Event = "visit"
	Wipe    Event = "wipe"
	Delete  Event = "delete"
	Leave   Event = "leave"
)

// These are fired by evidence.
const (
	Adopt         Event = "adopt"
	Pass          Event = "pass"
	Fail          Event = "fail"
	FoundBlank    Event = "found-blank"
	FoundPrepared Event = "found-prepared"
	FoundPartial  Event = "found-partial"
)

var (
	blank   = states(events.Provisioned, events.Initialized)
	settled = states(events.Healthy, events.Unhealthy, events.Upgraded)
	members = append(states(events.Joined), settled...)
	outside = append(states(events.Pending, events.Partial), blank...)
	live    = slices.Concat(outside, members)
)

// Table is the node machine. No node's state changes but by one of its rows.
var Table = slices.Concat(
	stay(Create, states(events.Pending)),
	move(Prepare, blank, events.Initialized),
	move(Init, states(events.Initialized, events.Partial), events.Partial),
	move(Finish, states(events.Partial), events.Joined),
	move(Join, states(events.Initialized), events.Joined),
	move(Undo, states(events.Initialized, events.Partial), events.Provisioned),
	stay(Tend, members),
	move(Change, settled, events.Upgraded),
	move(Restart, members, events.Upgraded),
	stay(Restart, states(events.Partial)),
	stay(Visit, live),
	move(Wipe, live[1:], events.Provisioned),
	move(Delete, live, events.Pending),
	move(Leave, live, events.Removed),

	move(Adopt, outside, events.Joined),
	move(Pass, members, events.Healthy),
	move(Fail, members, events.Unhealthy),
	move(FoundBlank, live, events.Provisioned),
	move(FoundPrepared, live, events.Initialized),
	move(FoundPartial, live, events.Partial),
)

func states(all ...events.NodeState) (names []string) {
	for _, state := range all {
		names = append(names, string(state))
	}
	return names
}

func move(event Event, from []string, to events.NodeState) fsm.Events {
	return fsm.Events{{Name: string(event), Src: from, Dst: string(to)}}
}

func stay(event Event, in []string) (rows fsm.Events) {
	for _, state := range in {
		rows = append(rows, move(event, []string{state}, events.NodeState(state))...)
	}
	return rows
}

// After returns the state in which an event leaves a node, and whether the table allows it there.
func (s *State) After(n *Node, event Event) (to events.NodeState, allowed bool) {
	if s.cache.machine == nil {
		s.cache.machine = fsm.NewFSM(string(events.Pending), Table, nil)
	}
	machine := s.cache.machine
	machine.SetState(string(n.State))
	err := machine.Event(context.Background(), string(event))
	return events.NodeState(machine.Current()), err == nil || errors.As(err, new(fsm.NoTransitionError))
}

// Shown returns the event that a node's latest probe fires, if any, and why.
func (s *State) Shown(n *Node, now time.Time) (Event, string) {
	h := n.Last()
	stage := h.Unfinished.Stage
	switch {
	case !n.Member() && (h.Fault != nil || n.Consent != "" && !s.StillThere(n)):
		return "", "" // unknown is not absent
	case h.Fault == nil && !n.Last().Occupied() && h.Prepared != "":
		return FoundPrepared, "the host is prepared and holds no cluster"
	case h.Fault == nil && !n.Last().Occupied():
		return FoundBlank, "the host answers and holds no cluster"
	case stage != "" && (stage != events.ResetBegun || !n.Member()):
		return FoundPartial, "the host is marked " + string(stage)
	case s.Superseded(n):
		return FoundPartial, "the host holds the cluster as it was before a restore"
	case !n.Member() && !s.Belongs(n):
		return FoundPartial, "the host holds files of a cluster that it is not a working part of"
	}
	ills := s.Health(n)
	comingUp := (n.State == events.Joined || n.State == events.Upgraded) && now.Before(n.ChangedAt.Add(s.Run.Timeout))
	switch {
	case len(ills) == 0:
		return Pass, "the host is in the cluster and passes every check"
	case comingUp && !s.Verified(n): // no run waits for a check that it waives
		return "", ""
	}
	return Fail, ills[0].Check + ": " + ills[0].Saw
}
