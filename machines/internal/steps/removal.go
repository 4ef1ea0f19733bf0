package steps

import (
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/machines/internal/facts"
)

var removalSteps = table{
	events.MoveSnapshots: {
		event: facts.Visit, part: removal, effects: does(events.ChangesHost, events.CallsAPI),
		forecast: func(o outcome) {
			o.host.Remains.Snapshots, o.hostOf(o.s.Node(o.r.Via.ID)).Remains.Snapshots = false, true
		},
	},
	events.LeaveEtcd: {
		event: facts.Visit, fits: onPlanes, part: removal, effects: does(events.CallsAPI, events.TakesOut, events.StopsPods, events.RemovesMember), onPlane: stopsPlane,
		more: func(r *events.StepRequested) events.Effects {
			if r.Lost {
				return nil
			}
			return does(events.ChangesHost)
		},
		forecast: func(o outcome) { o.dropMember(o.n.Known.IP) },
	},
	events.Reset: {
		event: facts.Wipe, part: removal, optional: true, effects: does(events.ChangesHost, events.TakesOut, events.StopsPods, events.Wipes), onPlane: stopsPlane,
		forecast: func(o outcome) {
			o.wipe()
			if o.host.Remains.Logins {
				o.host.Prepared = unlikeAny
			}
			o.host.Remains = events.Remains{}
		},
	},
	events.Remove: {event: facts.Leave, part: change, effects: does(events.CallsAPI, events.TakesOut, events.StopsPods, events.DeletesNode), forecast: outcome.deleteNode},
}

// empty leaves a host with nothing of a cluster.
func (o outcome) empty() {
	h := o.host
	for _, other := range o.hosts { // it may be what has answered them
		other.EndpointAnswers = other.EndpointAnswers && !o.s.Restoring() && o.r.Step != events.UndoInit
	}
	h.Unfinished, h.Operation, h.Traces, h.CA, h.Enrolled, h.Plane = events.Mark{}, events.Operation{}, nil, "", false, nil
	h.System.Ports, h.EndpointAnswers, h.Fetched, h.Lineage, h.Certificates = nil, false, desired.Version{}, o.r.Lineage, nil
	o.dropMember(h.IP)
}

func (o outcome) wipe() {
	o.empty()
	o.deleteNode()
}

func (o outcome) deleteNode() {
	o.dropMaintenance()
	o.host.Node = nil
	o.cluster.NotReady = slices.DeleteFunc(slices.Clone(o.cluster.NotReady), o.n.Is)
}
