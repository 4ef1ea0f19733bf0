package sim

import (
	"cmp"
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// takesOut tells that a job puts its node out of service.
func (j *Job) takesOut() bool {
	switch j.Step {
	case events.Drain, events.Configure, events.Identify, events.UpgradeKubelet, events.Reboot, events.Rekey, events.Patch, events.StartMaintenance:
		return true
	case events.Reset, events.DeleteServer:
		return j.Operation == events.Remove
	}
	return false
}

// taken tells that pawl has a node out of service.
func (s *sim) taken(h *host) bool {
	node := h.node()
	return node != nil && node.cordoned && node.cordonedFor != "" || h.operation.Progress == events.Begun || s.busy(h, (*Job).takesOut)
}

// checkDrained requires that a node's pods were moved away before a job stops them, if they had anywhere to go.
func (o *operator) checkDrained(j *Job) {
	h := j.host
	stops := j.Step == events.UpgradeKubelet || j.Step == events.Reboot || j.Step == events.Patch || j.Step == events.StartMaintenance || j.wipes() && o.inForce.Goal != events.GoalReset
	if stops && h.works() && !h.node().cordoned && h.operation.Kind == "" && !j.Lost && len(o.concerned) > 1 && len(h.cluster.nodes) > 1 && !slices.Contains(o.drained, h) && !o.unseen(h) {
		fail(Consent, "%s, which has not been drained", j)
	}
}

// checkBudget requires room for a working worker that a job takes out of service.
// With no network, none runs a pod.
func (o *operator) checkBudget(j *Job) {
	h := j.host
	if !j.takesOut() || h.isPlane() || !h.ready() || !h.joined() || !h.cluster.networked() || o.unseen(h) || o.taken(h) || o.inMaintenance(h) || slices.Contains(o.begun, h) && j.Step != events.Drain {
		return
	}
	var workers int
	var out []string
	group := o.budgetGroup(h)
	for _, other := range o.concerned {
		if o.budgetGroup(other).Name != group.Name {
			continue
		}
		if node := h.cluster.nodes[other.name]; node != nil && !node.plane && node.ip == other.ip {
			workers++
			pruned := other.cluster == nil && !o.lists(other) // only its Node is left to delete
			if other != h && !pruned && (o.taken(other) || (o.unready(other) || o.inMaintenance(other) && o.lists(other)) && !o.waived(other)) {
				out = append(out, other.name)
			}
		} else if !other.isPlane() && other.joined() && o.unseen(other) {
			workers++ // its Node was deleted since pawl looked
		}
	}
	if budget := cmp.Or(group.MaxUnavailable, j.manifest.Rollout.MaxUnavailable).Of(workers); len(out) >= budget {
		fail(Budget, "%s, while %v are out of service, and the budget is %d", j, out, budget)
	}
}

// budgetGroup is the group that a host was last listed in, if that has a budget of its own.
func (o *operator) budgetGroup(h *host) desired.Group {
	if g := o.inForce.Manifest.Group(o.groups[h]); g.MaxUnavailable != (desired.Budget{}) {
		return g
	}
	return desired.Group{}
}
