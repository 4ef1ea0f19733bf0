package guard

import (
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/facts"
)

// maintenance: a node that is in it is left alone, and only the operator puts one there or takes it out.
func maintenance(c claim) facts.Blockers {
	asked := c.does(events.SetsApart) && c.Goal == events.GoalMaintain || c.does(events.TakesBack) && c.Goal == events.GoalEndMaintenance
	if c.does(events.SetsApart, events.TakesBack) && (!asked || !c.Node.InRun()) {
		return c.Node.Block(facts.Temporary, "consent", "nobody has asked for %s", c.Title).Fix("see pawl maintenance --help")
	}
	return c.Node.Spared().If(!c.does(events.Harmless))
}
