package sim

import (
	"slices"

	"github.com/pawl/pawl/events"
)

// spared tells that a host is in maintenance, and that the operator has asked for nothing that overrules it.
func (o *operator) spared(h *host) bool {
	run := o.inForce
	named := slices.Concat(run.Prune, run.Replace)
	// The operator may also ask for a mark to be put back on a Node that has lost it.
	if run.Goal == events.GoalEndMaintenance || run.Goal == events.GoalMaintain && h.node() != nil && h.node().maintenance == nil {
		named = run.Only
	}
	return o.inMaintenance(h) && run.Goal != events.GoalReset && !slices.Contains(named, h.name)
}

// checkSpared requires that only an operator's word puts a node in maintenance, and that nothing touches it there.
func (o *operator) checkSpared(j *Job) {
	h, run := j.host, o.inForce
	switch {
	case j.Step == events.StartMaintenance && (run.Goal != events.GoalMaintain || !slices.Contains(run.Only, h.name)):
		fail(Consent, "%s, which nobody asked for", j)
	case h == nil || j.Effects.Has(events.Harmless) || !o.spared(h):
	case h.maintenance != nil && h.joined() && !h.unreachable() && !o.unseen(h), o.apiListed() && !o.planesUnseen(h) && !o.unseen(h):
		fail(Consent, "%s, which is in maintenance", j)
	}
}

// checkUpkeep requires that a patch, or the start or end of maintenance, has done what was asked.
func (o *operator) checkUpkeep() {
	run := o.inForce
	for _, want := range o.listed() {
		h := o.hostOf(want)
		if len(run.Only) > 0 && !slices.Contains(run.Only, h.name) {
			continue
		}
		node := h.node()
		switch marked := o.inMaintenance(h); {
		case run.Goal == events.GoalMaintain:
			if !marked || node != nil && !node.cordoned {
				fail(Untrue, "the run is done, and %s is not in maintenance", h.name)
			}
		case run.Goal == events.GoalPatch && marked, !h.joined():
		case marked, run.Goal == events.GoalPatch && (h.stale || h.rebootRequired):
			fail(Untrue, "the run is done, and has left work on %s: %+v", h.name, h.packages)
		case node == nil || h.operation.Kind != "" || node.cordoned != node.cordonedByHand:
			fail(Untrue, "the run is done, and %s is left marked %+v, with Node %+v", h.name, h.operation, node)
		}
	}
}
