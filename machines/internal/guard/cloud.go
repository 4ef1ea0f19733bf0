package guard

import (
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/facts"
)

// cloud: a cloud cannot check what it is asked to do, so each order rests on its recent
// and complete answer. Unknown is not absent.
func cloud(c claim) facts.Blockers {
	switch n := c.Node; {
	case c.Managed:
		return providerIdle(c)
	case c.does(events.CreatesServer, events.SetsUpCloud) && c.Goal != events.GoalApply:
		return n.Block(facts.Temporary, "consent", "only an apply makes anything in a cloud, and nobody has asked for %s", c.Title).Fix("see pawl plan")
	case c.does(events.CreatesServer):
		return append(n.ServerMayExist(), c.Unanchored()...)
	case c.does(events.SetsUpCloud):
		return c.AnchorLost()
	case c.does(events.TearsDownCloud):
		return append(c.ServersLeft(), facts.Each(c.Listed(), stillInUse)...)
	case c.does(events.DeletesServer) && !c.does(events.Retires) && !c.Resetting:
		inCluster := n.Block(facts.Temporary, "server", "nothing shows that the cluster has no record of it").Fix("wait for a probe").If(!n.UnknownToCluster())
		return slices.Concat(c.Cloud(n), n.ServerDenied(), n.ServerIsAnothers(), inCluster)
	case c.does(events.CallsCloud) && n.Pooled:
		return append(c.Cloud(n), n.ServerDenied()...)
	case c.does(events.CallsCloud):
		return c.Cloud(n)
	case c.does(events.Retires):
		return n.ServerDenied()
	case c.does(events.Identifies):
		return append(n.ServerUnknown(), facts.Each(c.others(c.Active()), func(h facts.Host) facts.Blockers {
			return h.Block(facts.Temporary, "one-at-a-time", "it is being identified").Fix("wait for that to end").If(h.Awaits(events.Identifies))
		})...)
	case c.does(events.MayReapNodes):
		return facts.Each(facts.Filter(c.Listed(), facts.Host.MayBeReaped), facts.Host.ServerUnknown)
	}
	return nil
}

// stillInUse is for a host that outlives its cluster.
func stillInUse(h facts.Host) facts.Blockers {
	contents, missing := h.Contents()
	if missing == nil && !contents.Blank {
		missing = h.Block(facts.Temporary, "no-cluster", "it has not been reset").Fix("wait")
	}
	return missing.If(!h.Pooled)
}

func providerIdle(c claim) facts.Blockers {
	shut := append(c.Node.ProviderBusy(), facts.Each(c.others(c.Planes()), func(h facts.Host) facts.Blockers {
		return h.Block(facts.Temporary, "step", "its update is being ordered").Fix("wait for that to end").If(h.Awaits(events.InstallsAPI))
	})...)
	if c.leadsTo(events.InstallsKubelet) {
		shut = append(shut, c.Node.NoSuccessor()...)
	}
	if c.does(events.InstallsAPI) {
		shut = append(shut, c.Unwaived(facts.Each(facts.Filter(c.Active(), facts.Host.Taken), facts.Host.ProviderBusy))...)
	}
	return shut
}
