package preflight

import (
	"slices"
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/machines/internal/facts"
	"github.com/pawl/pawl/machines/internal/ops"
)

// addonConflicts refuses to overwrite someone else's Helm release without consent, and consent for an add-on that is not there.
func (c check) addonConflicts() facts.Blockers {
	options := &c.Run.Options
	overwritten := facts.Each(c.Manifest.Addons, func(a desired.Addon) facts.Blockers {
		live, foreign := c.Cluster.Last.ForeignRelease(a.Name)
		if !foreign || live.Fingerprint == a.Fingerprint || events.NamesAddon(options.Replace, a.Name) {
			return nil
		}
		return facts.Block(facts.Unfit, nil, events.AddonPrefix+a.Name, "%s", live.Refusal().Message).Fix("%s", live.Refusal().Fix)
	})
	replaced := facts.Each(options.Replace, func(name string) facts.Blockers {
		name, isAddon := strings.CutPrefix(name, events.AddonPrefix)
		a, _ := c.Manifest.Addon(name)
		return facts.Block(facts.Conflict, nil, "replace", "the manifest has no Helm release %q", name).Fix("use the name of an add-on that has helm").If(isAddon && a.Helm == nil)
	})
	pruned := facts.Each(options.Prune, func(consent string) facts.Blockers {
		name, isAddon := strings.CutPrefix(consent, events.AddonPrefix)
		_, wanted := c.Manifest.Addon(name)
		_, applied := c.Cluster.Last.Addon(name)
		unknown := isAddon && !applied && !wanted && !c.Deleted[consent]
		return facts.Block(facts.Conflict, nil, "prune", events.NoSuch+"add-on %q", name).Fix("use a name that pawl status shows").If(unknown && c.Cluster.Last.API.OK)
	})
	return slices.Concat(overwritten, replaced, pruned)
}

// emptyDirLosses refuses a run whose drains would delete data that nobody has given up.
func (c check) emptyDirLosses(surveyed []events.EmptyDirs) facts.Blockers {
	return c.Unwaived(facts.Each(c.InScope(), func(n *facts.Node) facts.Blockers {
		i := slices.IndexFunc(surveyed, func(d events.EmptyDirs) bool { return d.Node == n.Known.Name })
		if i < 0 || !ops.WillDrain(c.State, n) {
			return nil
		}
		refusal := surveyed[i].Refusal(c.Manifest.Rollout.DeleteEmptyDirData)
		return facts.Block(facts.Unfit, n, events.CheckEmptyDir, "%s", refusal.Message).Fix("%s", refusal.Fix)
	}))
}

// reset refuses to wipe what is not proven to be this cluster's, and to end well without having reached the cluster.
func (c check) reset() facts.Blockers {
	found := facts.Each(c.Listed(), func(n *facts.Node) facts.Blockers {
		switch {
		case c.awaitsServer(n), !n.Answers() && n.Pool != "", n.Last().Running != "":
			return nil
		case !n.Answers():
			return c.Unreachable(n)
		}
		return c.Unproven(n)
	})
	missed := facts.First(c.Strays(), func(n *facts.Node) bool { return n.IsPlane() && n.Member() && n.Pool == "" })
	pooled := facts.Filter(c.InScope(), func(n *facts.Node) bool { return n.Pool != "" })
	// A host that an earlier reset has cleared still has the cluster's mark.
	known := func(n *facts.Node) bool {
		shown := n.Last().Cluster
		return ops.NeedsReset(c.State, n) || shown.Marked == c.Name || shown.Marked == "" && shown.Installed || n.Last().Running != ""
	}
	switch {
	case missed != nil && !slices.ContainsFunc(c.Planes(), (*facts.Node).HoldsCluster):
		return append(found, facts.Block(facts.Unfit, nil, "cluster", "the cluster was last seen on %s, which the manifest does not list", missed.Name()).
			Fix("list it; or, if it is gone for good, move the state folder aside")...)
	case found != nil: // they may be why it has found nothing
	case pooled != nil && c.NoServerShown() && !slices.ContainsFunc(pooled, func(n *facts.Node) bool { return n.Server.ID != "" }):
		return facts.Block(facts.Unfit, nil, "nothing-found", "the cloud shows no server of this cluster, and the log knows of none").
			Fix("check that the credentials are for its project and region; if they are, no server is left to delete, and other hosts are reset once pools is out of the manifest").InCloud()
	case c.CA == "" && len(c.Deleted) == 0 && c.CloudFault() == nil && !c.CloudRemains() && !slices.ContainsFunc(c.InScope(), known):
		return facts.Block(facts.Unfit, nil, "nothing-found", "no listed host holds the cluster %s, or shows that it ever did", c.Name).
			Fix("check the manifest's addresses; if they are right, there is nothing to reset")
	}
	return found
}
