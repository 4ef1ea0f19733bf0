package preflight

import (
	"slices"
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/facts"
	"github.com/pawl/pawl/machines/internal/ops"
)

// rotation refuses one that could not be finished.
func (c check) rotation() facts.Blockers {
	keys := c.Run.Options.Keys
	switch {
	case c.Run.Goal != events.GoalRotate:
		return nil
	case !slices.ContainsFunc(c.Planes(), c.MayHoldCluster):
		return facts.Block(facts.Unfit, nil, "cluster", "no listed control plane holds a cluster").Fix("list its control planes")
	}
	r, _ := c.Rotation(keys)
	return append(c.Unrotatable(keys), c.Unwaived(c.UnlistedNodes()).If(keys == events.KeysCA && !c.Dropping(r))...)
}

// upgradeInRotation refuses to let kubeadm write its files afresh while they must hold two CAs.
func (c check) upgradeInRotation() facts.Blockers {
	_, begun := c.Rotation(events.KeysCA)
	return facts.Block(facts.Conflict, nil, events.CheckKeys, "the control planes cannot be upgraded in the middle of a rotation of the CA").
		Fix("finish that with pawl rotate ca, and upgrade then").
		If(begun && slices.ContainsFunc(c.Voters(), func(n *facts.Node) bool { return !n.InTurn() && ops.Needs(c.State, n, events.UpgradePlane) }))
}

// retiredKeys refuses to bring back keys that the cluster has dropped, without consent. They may have been dropped for having leaked.
func (c check) retiredKeys() facts.Blockers {
	var kinds []events.Keys
	var named []string
	for _, keys := range events.AllKeys {
		if ids := c.RetiredIn(&c.Run.Archive, keys); len(ids) > 0 {
			kinds, named = append(kinds, keys), append(named, string(keys)+" "+strings.Join(ids, " and "))
		}
	}
	return facts.Block(facts.Conflict, nil, events.CheckOldKeys, "the archive brings back keys that the cluster has replaced, and with them every credential that they signed: %s", facts.Commas(named)).
		Fix("use a later archive; or consent with --old-keys %s, and rotate them again afterwards", strings.ReplaceAll(facts.Commas(kinds), " ", "")).
		If(slices.ContainsFunc(kinds, func(keys events.Keys) bool { return !slices.Contains(c.Run.Options.OldKeys, keys) }))
}
