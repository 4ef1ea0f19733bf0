package guard

import (
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/facts"
)

// consent: nothing is destroyed unless the operator, or the manifest's policy, has named it.
func consent(c claim) facts.Blockers {
	var given bool
	switch n := c.Node; {
	case c.does(events.DeletesAddon):
		given = events.NamesAddon(c.Prune, c.Addon)
	case c.does(events.EvictsPods):
		given = c.RestartPods
	case c.does(events.CreatesMachines):
		given = c.CreateMachines
	case c.does(events.ReplacesMachines):
		given = c.UpgradeMachines
	case c.does(events.TearsDownCloud):
		given = c.Resetting
	case c.does(events.Restores):
		given = c.FromArchive
	case c.does(events.Rebuilds):
		given = n.IsSurvivor
	case c.does(events.Undoes, events.SetsAside):
		// Consent is to a removal, and these are none. Each needs an exception.
	case c.does(events.Retires, events.Wipes, events.RemovesMember, events.DeletesNode, events.DeletesServer):
		// The policy's is for a node that is ill, and lapses if it recovers before its turn.
		lapsed := n.Consent == events.ByPolicy && n.State == events.Healthy && n.Turn.Operation != c.Operation
		given = n.Consent != "" && c.does(events.Retires, events.DeletesServer) && !lapsed || c.Resetting && !c.does(events.Retires)
	default:
		return nil
	}
	return c.Node.Block(facts.Temporary, "consent", "nobody has consented to %s", c.Title).Fix("see pawl plan").If(!given)
}
