package guard

import (
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/facts"
)

// drained: a step stops a node's pods only once they have been moved away. In a cluster of one node they have nowhere to go.
func drained(c claim) facts.Blockers {
	if !c.does(events.StopsPods) || c.Node.Turn.Stage >= facts.Drained || c.Alone || !c.Node.HasPods() {
		return nil
	}
	// A node was drained before the change that it is marked with, and has had no pods since unless it can take them.
	mark := contentsOf(c.Node).Operation
	stillEmpty := mark.Kind == c.Operation && !mark.Unchanged() && c.Node.TakesNoPods()
	return c.Node.Block(facts.Temporary, "drained", "it has not been drained").Fix("let a run drain it").If(!stillEmpty)
}
