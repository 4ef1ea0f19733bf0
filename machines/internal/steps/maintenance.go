package steps

import (
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/facts"
)

var maintenanceSteps = table{
	events.StartMaintenance: {
		event: facts.Visit, part: change, effects: does(events.CallsAPI, events.TakesOut, events.StopsPods, events.SetsApart), onPlane: stopsPlane,
		more: func(r *events.StepRequested) events.Effects { return effectsIf(!r.Lost, events.ChangesHost) },
		request: func(r request) {
			run := r.s.Run
			r.Lost = !r.n.Lockable()
			r.Maintenance = &events.Maintenance{Node: r.n.Name(), Place: r.n.Place.String(), Reason: run.Options.Reason, Actor: run.Actor, Since: run.Started.Time}
		},
		forecast: func(o outcome) {
			o.cluster.Maintenance = append(slices.Clip(o.cluster.Maintenance), *o.r.Maintenance)
			if o.node().Cordoned = ""; o.host.Operation.Kind == o.r.Step {
				o.unmark()
			}
		},
	},
	events.EndMaintenance: {
		event: facts.Visit, part: change, optional: true, effects: does(events.ChangesHost, events.CallsAPI, events.TakesBack),
		forecast: func(o outcome) {
			o.dropMaintenance()
			if o.r.Operation != "" && o.host.Operation.Kind == "" {
				o.host.Operation = events.Operation{Kind: o.r.Step, Progress: events.Changed}
			}
			if o.host.Node == nil {
				return
			}
			if mark := o.node().Maintenance; mark != nil && mark.Cordoned {
				o.node().Cordoned = o.r.Step
			}
			o.node().Maintenance = nil
		},
	},
}

func (o outcome) dropMaintenance() {
	o.host.Maintenance = nil
	o.cluster.Maintenance = facts.Filter(o.cluster.Maintenance, func(m events.Maintenance) bool { return m.Node != o.n.Name() })
}
