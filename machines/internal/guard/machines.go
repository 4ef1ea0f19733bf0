package guard

import (
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/facts"
)

// machines: MachineDeployments are upgraded one at a time, while no other node is out, and
// no further than the first whose Nodes are not Ready. One's own troubles do not hold it back: new servers may be the cure.
func machines(c claim) facts.Blockers {
	if !c.does(facts.MachineEffects...) {
		return nil
	}
	controller, missing := c.MachineController()
	if missing != nil {
		return missing
	}
	own, exists := controller.Deployment(c.MachineDeployment)
	unfit := facts.Block(facts.Temporary, nil, "machine-controller", "the API does not show a need for %s", c.Title).Fix("see pawl plan")
	switch {
	case c.does(events.CreatesMachines):
		return unfit.If(controller == nil || exists)
	case !exists || own.Held || !facts.Older(own.Kubelet, c.Version):
		return unfit
	}
	others := facts.Each(controller.All(), func(d events.MachineDeployment) facts.Blockers {
		// With the log lost, one that already has the version stands for one that was given it.
		upgraded := !d.Held && !facts.Older(d.Kubelet, c.Version)
		return facts.Unsettled(d).If(d.Name != own.Name && (upgraded || d.Rolling()))
	})
	taken := facts.Each(c.Active(), func(h facts.Host) facts.Blockers { return h.TurnUnfinished("one-at-a-time").If(h.Taken()) })
	return slices.Concat(others, taken, c.Harmed(c.Node), c.OperatorChecks(c.Node))
}
