package guard

import (
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/facts"
)

// health: nothing but repair follows a check that fails, and a node is back in service only once it passes them.
func health(c claim) facts.Blockers {
	n := c.Node
	var shut facts.Blockers
	// An upgrade cannot be undone, so it does not begin on a node that is ill. A provider replaces such a worker whole.
	if c.leadsTo(events.InstallsEtcd, events.InstallsAPI, events.InstallsKubelet) && n.Turn.Operation == "" && (n.IsPlane || !c.Managed) {
		shut = n.Health()
	}
	switch {
	case c.does(events.Revives) && !n.Stopped():
		return n.Block(facts.Unseen, "probe", "nothing is shown to have stopped on it").Fix("wait for a probe")
	case c.does(events.Uncordons, events.EndsTurn):
		return verified(c)
	case c.does(events.AddsMember): // etcd takes no member while another is half-way in
		halfJoined := slices.DeleteFunc(c.others(c.Planes()), func(h facts.Host) bool { return h.State != events.Partial && h.Busy() == nil })
		return append(facts.Each(halfJoined, func(h facts.Host) facts.Blockers {
			return append(h.NotServing(), h.Block(facts.Temporary, "one-at-a-time", "its join is not finished").Fix("let a run undo it").If(h.NotServing() == nil)...)
		}), controlPlane(c)...)
	case c.does(events.LoadsPlanes, events.ReplacesMachines):
		return append(facts.Each(c.Voters(), facts.Host.NotServing), c.EtcdHealth()...)
	case !c.disrupts():
		return shut
	case n.IsPlane:
		// Where the endpoint is the node itself, it may be failing for want of just this step.
		via, noAPI := c.Entrance()
		if noAPI == nil && (n.ServesAPI() || !n.IsEndpoint) {
			shut = append(shut, via.NoEndpoint()...)
		}
		shut = slices.Concat(shut, noAPI.Only(facts.Unseen), noView(n).Only(facts.Unseen))
	}
	return append(shut, controlPlane(c)...)
}

// controlPlane requires that etcd is whole, and that every other control plane works and is left in peace.
func controlPlane(c claim) facts.Blockers {
	shut := append(facts.Each(c.others(c.Voters()), facts.Host.NotServing), c.EtcdHealth()...)
	return append(shut, othersAtRest(c).If(shut == nil)...)
}

// othersAtRest also counts a control plane that is joining: its member may begin to vote, or to serve, at any moment.
func othersAtRest(c claim) facts.Blockers {
	return facts.Each(facts.Filter(c.others(c.Active()), func(h facts.Host) bool { return h.IsPlane }), facts.Host.Busy)
}

func verified(c claim) facts.Blockers {
	switch {
	case c.Node.Turn.Operation != c.Operation:
		return c.Node.Block(facts.Unseen, "probe", "it is not shown to be in a %s", c.Operation).Fix("wait for a probe")
	case c.does(events.Uncordons) && contentsOf(c.Node).Operation.Unchanged():
		return nil
	}
	return c.Node.Health()
}
