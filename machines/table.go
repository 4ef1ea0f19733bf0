package machines

import (
	"context"
	"slices"

	"github.com/looplab/fsm"

	"github.com/pawl/pawl/events"
)

// A move is one row of the node machine's table.
type move struct {
	name string
	from []events.NodeState
	to   events.NodeState
}

func states(s ...events.NodeState) []events.NodeState { return s }

// table is the node machine. Every transition in the log is a row of it.
var table = []move{
	{"reach", states(events.Pending), events.Provisioned},
	{"prepare", states(events.Provisioned), events.Initialized},
	{"begin", states(events.Initialized), events.Partial},
	{"join", states(events.Initialized, events.Partial), events.Joined},
	{"pass", states(events.Joined, events.Upgraded, events.Unhealthy), events.Healthy},
	{"fail", states(events.Joined, events.Upgraded, events.Healthy), events.Unhealthy},
	{"change", states(events.Healthy, events.Unhealthy), events.Upgraded},
}

// falls are the moves that evidence can force from any state.
var falls = []move{
	{"blank", live[2:], events.Provisioned},
	{"gone", live[1:], events.Pending},
	{"leave", live, events.Removed},
}

var live = states(events.Pending, events.Provisioned, events.Initialized, events.Partial,
	events.Joined, events.Healthy, events.Upgraded, events.Unhealthy)

var moves = slices.Concat(table, falls)

// machine returns a fresh FSM, so that no decision inherits another's.
func machine(at events.NodeState, rows []move) *fsm.FSM {
	descs := make(fsm.Events, len(rows))
	for i, m := range rows {
		descs[i] = fsm.EventDesc{Name: m.name, Dst: string(m.to)}
		for _, from := range m.from {
			descs[i].Src = append(descs[i].Src, string(from))
		}
	}
	return fsm.NewFSM(string(at), descs, nil)
}

// routes has every answer of [findRoute], which a large cluster asks for often.
var routes = func() map[[2]events.NodeState][]events.NodeState {
	all := map[[2]events.NodeState][]events.NodeState{}
	for _, from := range live {
		for _, m := range moves {
			all[[2]events.NodeState{from, m.to}] = findRoute(from, m.to)
		}
	}
	return all
}()

func route(from, to events.NodeState) []events.NodeState {
	return routes[[2]events.NodeState{from, to}]
}

// findRoute returns the states that a node passes through on the shortest legal
// way from one state to another, or nil if there is none.
func findRoute(from, to events.NodeState) []events.NodeState {
	ways := map[events.NodeState][]move{from: nil}
	for queue := states(from); len(queue) > 0 && ways[to] == nil; queue = queue[1:] {
		at := queue[0]
		for _, m := range moves {
			if _, seen := ways[m.to]; !seen && slices.Contains(m.from, at) {
				ways[m.to] = append(slices.Clone(ways[at]), m)
				queue = append(queue, m.to)
			}
		}
	}
	var path []events.NodeState
	node := machine(from, moves)
	for _, m := range ways[to] {
		if node.Event(context.Background(), m.name) != nil {
			return nil
		}
		path = append(path, events.NodeState(node.Current()))
	}
	return path
}

// A stepRule is what a kind of step means to the machines.
type stepRule struct {
	// move is the row that must be open to the node when the step is claimed.
	move string
	// leaves is the state that success shows, if it shows one.
	leaves events.NodeState
	// shakes tells that on a control plane it voids what is known of etcd and the API.
	shakes bool
}

var stepRules = map[events.Step]stepRule{
	events.Lock:           {},
	events.Unlock:         {},
	events.Prepare:        {move: "prepare", leaves: events.Initialized},
	events.Init:           {move: "join", leaves: events.Partial, shakes: true},
	events.FinishInit:     {move: "join", leaves: events.Joined, shakes: true},
	events.UndoInit:       {move: "blank", leaves: events.Provisioned, shakes: true},
	events.InstallNetwork: {shakes: true},
	events.Join:           {move: "join", leaves: events.Joined, shakes: true},
	events.UndoJoin:       {move: "blank", leaves: events.Provisioned, shakes: true},
	events.Label:          {},
	events.RevokeTokens:   {},
	events.RecordIdentity: {},
	events.MoveSnapshots:  {},
	events.Reset:          {move: "blank", leaves: events.Provisioned, shakes: true},

	events.Restart:            {move: "change", leaves: events.Upgraded, shakes: true},
	events.StoreSettings:      {shakes: true},
	events.ConfigureKubeProxy: {shakes: true},
	events.Fetch:              {},
	events.Snapshot:           {},

	events.Configure:      {move: "change", leaves: events.Upgraded, shakes: true},
	events.RollBack:       {move: "change", leaves: events.Upgraded, shakes: true},
	events.UpgradePlane:   {move: "change", leaves: events.Upgraded, shakes: true},
	events.UpgradeKubelet: {move: "change", leaves: events.Upgraded, shakes: true},
	events.Reboot:         {move: "change", leaves: events.Upgraded, shakes: true},
	events.Remove:         {move: "leave", leaves: events.Removed, shakes: true},

	events.BeforeDrain:  {},
	events.Drain:        {},
	events.LeaveEtcd:    {shakes: true},
	events.Uncordon:     {},
	events.AfterHealthy: {},
	events.Confirm:      {},

	events.ApplyAddon:         {shakes: true},
	events.PruneAddon:         {shakes: true},
	events.RewriteSecrets:     {shakes: true},
	events.ApproveCertificate: {},
	events.NoteSettings:       {},

	events.Backup:            {},
	events.SetAside:          {move: "blank", leaves: events.Provisioned, shakes: true},
	events.Restore:           {move: "join", leaves: events.Joined, shakes: true},
	events.Rebuild:           {leaves: events.Upgraded, shakes: true},
	events.FinishRestore:     {},
	events.Defragment:        {shakes: true},
	events.DisarmAlarm:       {shakes: true},
	events.RenewCertificates: {move: "change", leaves: events.Upgraded, shakes: true},

	events.InstallController: {shakes: true},
	events.Identify:          {move: "change", leaves: events.Upgraded, shakes: true},
	events.CreateServer:      {},
	events.DeleteServer:      {shakes: true},
	events.SetMembers:        {},
	events.UpdateMaster:      {move: "change", leaves: events.Upgraded},
	events.ReplaceWorker:     {move: "change", leaves: events.Upgraded},
}

// open has the rows that the machine lets a node take from each state.
var open = func() map[events.NodeState][]string {
	rows := map[events.NodeState][]string{}
	for _, state := range live {
		rows[state] = machine(state, moves).AvailableTransitions()
	}
	return rows
}()

// allows tells whether the table lets a node in this state take the step.
func allows(state events.NodeState, step events.Step) bool {
	rule, known := stepRules[step]
	// To prepare again, or to repair what is not yet verified, moves the node nowhere.
	again := state == rule.leaves && (state == events.Initialized || state == events.Upgraded)
	again = again || state == events.Partial && step == events.Restart
	// A blank host may still have secrets to delete.
	again = again || state == events.Provisioned && step == events.Reset
	return known && (rule.move == "" || again || slices.Contains(open[state], rule.move))
}
