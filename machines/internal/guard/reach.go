package guard

import (
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/facts"
)

// reach: what needs the API, or the endpoint, starts only when that is shown to work.
func reach(c claim) facts.Blockers {
	if c.Managed {
		return c.Nodes().If(!c.Node.IsPlane)
	}
	// Only the API can say that a new server's name is not a node's.
	if c.does(events.CreatesServer) && !c.Restoring && len(c.Voters()) > 0 {
		_, shut := c.Entrance()
		return append(shut, c.Nodes().If(shut == nil)...)
	}
	var shut facts.Blockers
	switch {
	case !c.does(events.CallsAPI):
		return nil
	case c.Via == facts.Host{}:
		shut = c.NoAPI()
	case !c.Via.ServesAPI():
		shut = c.Via.NotServing()
	}
	// The endpoint may have passed only because it has yet to stop.
	downtime := facts.Each(c.Voters(), func(h facts.Host) facts.Blockers { return h.Busy().If(h.CausesDowntime()) })
	switch {
	case c.does(events.Joins):
		return slices.Concat(c.Node.NoEndpoint(), shut, c.Node.NameInUse(), c.Node.ShutPorts(), downtime)
	case shut == nil && c.does(events.Deploys, events.CreatesMachines, events.ReplacesMachines):
		return append(c.Via.NoEndpoint(), downtime...)
	}
	return shut
}
