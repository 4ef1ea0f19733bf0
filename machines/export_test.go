package machines

import (
	"slices"

	"github.com/looplab/fsm"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/facts"
)

// Diagram draws the rows of the node machine that lead to another state. Those that start from any state would hide the rest.
func Diagram() (string, error) {
	rows := facts.Filter(facts.Table, func(row fsm.EventDesc) bool { return len(row.Src) < 7 && !slices.Equal(row.Src, []string{row.Dst}) })
	for i, row := range rows {
		rows[i].Src = facts.Filter(row.Src, func(from string) bool { return from != row.Dst })
	}
	rows = append(rows, fsm.EventDesc{Name: string(facts.FoundBlank), Src: []string{string(events.Pending)}, Dst: string(events.Provisioned)})
	return fsm.VisualizeWithType(fsm.NewFSM(string(events.Pending), rows, nil), fsm.MermaidStateDiagram)
}

// Derive empties the state's caches, which are filled on first use.
func (s *State) Derive() *State {
	s.known.DropCache()
	return s
}

// IsRow reports whether a transition is a row of the table.
func IsRow(m events.NodeMoved) bool {
	return slices.ContainsFunc(facts.Table, func(row fsm.EventDesc) bool {
		return row.Name == m.Event && row.Dst == string(m.To) && slices.Contains(row.Src, string(m.From))
	})
}
