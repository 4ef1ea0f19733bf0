package sim

import (
	"cmp"

	"github.com/pawl/pawl/events"
)

// A life is what the log has said of a node.
type life struct {
	state events.NodeState
	// holdsData is set from a probe that found a cluster's files until one that finds none, or a step that wipes them.
	holdsData bool
}

// judgeMoves requires that the log tells each node's life truly: every transition has a name and starts
// where the last one ended, and no node is called blank while it is known to hold data.
func (o *operator) judgeMoves(e events.Event) {
	l := o.lives[e.Node]
	switch data := e.Data.(type) {
	case events.HostObserved:
		l.holdsData = len(data.Traces) > 0 || data.Fault != nil && l.holdsData
	case events.StepFinished:
		if j := o.jobs[data.ID]; data.Fault == nil && j != nil && j.wiped {
			l.holdsData = false
		}
		if data.Observed != nil {
			l.holdsData = len(data.Observed.Traces) > 0
		}
	case events.NodeMoved:
		switch {
		case data.Event == "" || data.From != cmp.Or(l.state, events.Pending):
			fail(Untrue, "%s was %s, and is logged as %+v", e.NodeName, l.state, data)
		case l.holdsData && (data.To == events.Provisioned || data.To == events.Initialized):
			fail(Untrue, "%s holds data, and is logged as %s", e.NodeName, data.To)
		}
		l.state = data.To
	default:
		return
	}
	o.lives[e.Node] = l
}
