package guard

import (
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/facts"
)

// window: no node in service is started on outside a maintenance window. A turn that has begun goes on, and so does repair.
func window(c claim) facts.Blockers {
	disturbs := c.leadsTo(events.TakesOut, events.StopsMember, events.StopsAPI, events.Restarts, events.Reconfigures, events.Retires, events.InstallsAPI)
	if c.Node.Undisturbed() && disturbs && !c.does(facts.FirstAid...) && !c.does(events.Compacts) || c.does(events.EvictsPods, events.ReplacesMachines) {
		return c.Window()
	}
	return nil
}
