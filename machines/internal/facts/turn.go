package facts

import "github.com/pawl/pawl/events"

// A Turn is a node's part in an operation, from the first grant until the node is verified.
// The host and the Node are marked with the operation. The stage is one run's memory.
type Turn struct {
	Operation events.Step
	Stage     Stage
}

// A Stage is how far a run has taken a node out of service.
type Stage int

// The stages of a turn, in order.
const (
	InService Stage = iota
	Announced       // the beforeDrain hook has run
	Drained
	OutOfEtcd
)

// stages has the stage that each step leads to. Only a return to service goes back.
var stages = map[events.Step]Stage{
	events.BeforeDrain: Announced, events.Drain: Drained, events.LeaveEtcd: OutOfEtcd,
	events.Uncordon: InService, events.AfterHealthy: InService, events.Confirm: InService,
}

func (t *Turn) follow(step events.Step) {
	if to, moves := stages[step]; moves && (to == InService || to > t.Stage) {
		t.Stage = to
	}
}

// InTurn reports whether an operation is under way on the node.
func (n *Node) InTurn() bool { return n.Turn.Operation != "" }

// TurnUnfinished is the blocker of a node that must finish its turn first.
func (n *Node) TurnUnfinished(check string) Blockers {
	return Block(Temporary, n, check, "its %s is not finished", n.Turn.Operation).Fix("let a run finish it")
}

// maxRecentTurns is how many of the nodes that a rollout changed last are probed
// again before each next one. For the others, the API's word is taken.
const maxRecentTurns = 10

// endTurn records that a node is back in service, or gone.
func (s *State) endTurn(e events.Event, st *Step) {
	n, r := st.Node, s.Run
	// An operation that was wound up before its change proves nothing.
	if st.Step == events.Remove || n.Last().Operation.Progress == events.Changed {
		n.confirmed = append(n.confirmed, st.Operation)
		n.Rebooted = n.Rebooted || st.Operation == events.Reboot
		r.Proven[st.Operation] = r.Proven[st.Operation] || !n.IsPlane()
	}
	n.Turn, r.turnEnded = Turn{}, e.Sequence
	r.recentTurns = append(r.recentTurns[max(0, len(r.recentTurns)-maxRecentTurns+1):], n)
	clear(s.PassingSince)
}
