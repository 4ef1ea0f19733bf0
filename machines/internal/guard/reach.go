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
	asksForName := c.does(events.CreatesServer) && !c.Restoring && len(c.Voters()) > 0
	if !c.does(events.CallsAPI) && !asksForName {
		return nil
	}
	var except facts.Host
	if c.does(events.Joins, events.RemovesMember, events.DeletesNode) || c.does(events.Retires) && c.does(events.ChangesHost) {
		except = c.Node // it is no way into a cluster that it is not in, or is leaving
	}
	via, shut := c.Via(except)
	switch {
	case c.does(events.Joins):
		return slices.Concat(c.Node.NoEndpoint(), shut, c.Node.NameInUse(), facts.Each(c.Voters(), func(h facts.Host) facts.Blockers {
			return h.Busy().If(h.CausesDowntime()) // the endpoint passed only because it has yet to stop
		}))
	case shut != nil:
		return shut
	case asksForName:
		return c.Nodes()
	case c.does(events.Deploys):
		return via.NoEndpoint()
	}
	return nil
}
