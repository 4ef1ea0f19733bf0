package preflight

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/fitness"
	"github.com/pawl/pawl/machines/internal/facts"
	"github.com/pawl/pawl/machines/internal/guard"
)

// restore returns all that forbids a restore to touch anything.
func (c check) restore(now time.Time) facts.Blockers {
	found := c.unknownNames()
	switch {
	case !c.RestoringArchive():
		found = append(found, c.rebuildConflicts(now)...)
	case c.archiveConflicts() != nil:
		return c.archiveConflicts()
	default:
		found = slices.Concat(found, facts.Each(c.Cluster.Last.Members, c.unlistedMember), c.retiredKeys())
	}
	if n := facts.First(c.Nodes, func(n *facts.Node) bool { return n.Lost && n.IsPlane() && c.IsEndpoint(n) }); n != nil {
		found = append(found, facts.Block(facts.Conflict, n, "lost", "the endpoint is its own address").Fix("put a host at that address")...)
	}
	found = append(found, facts.Block(facts.Conflict, nil, "lost", "every control plane is lost").Fix("list a host that answers under controlPlane").If(len(c.Planes()) == 0)...)
	return slices.Concat(found, facts.Each(c.Listed(), func(n *facts.Node) facts.Blockers {
		switch {
		case !n.Answers() && n.IsPlane() && !c.LacksServer(n):
			return c.missing(n)
		case n.Answers() && n.Last().Running == "":
			return append(c.Foreign(n), Fitness(c.State, n)...)
		}
		return nil
	}), c.duplicates())
}

// missing is a control plane that does not answer, and that a restore cannot leave running.
func (c check) missing(n *facts.Node) facts.Blockers {
	b, fault := c.Unreachable(n), n.Last().Fault
	b[0].Kind = facts.Temporary
	switch {
	case n.Pool != "":
		return b.Fix("wait for it; or, if it is lost: delete its server in the cloud, and give --lost %s", n.Name())
	case !fault.Retriable():
		b[0].Kind = facts.Unfit
	}
	return b.Fix("%s; or, if it was rebuilt or is gone: --lost %s", strings.TrimSuffix(cmp.Or(fault.Fix, "bring it back"), "."), n.Name())
}

// archiveConflicts refuses an archive that is not whole, or not of the manifest's cluster.
func (c check) archiveConflicts() facts.Blockers {
	if c.ArchiveUnread() {
		return facts.Block(facts.Temporary, nil, "archive", "%s", cmp.Or(c.Run.Archive.Fault, &events.Fault{Message: "it has not been read"}).Message).
			Fix("check that it can be read from where the probe runs")
	}
	return facts.About(facts.Conflict, nil, fitness.ToRestore(&c.Run.Archive, &c.Manifest, c.ClusterCA())...)
}

// unlistedMember refuses to stop some of a cluster's control planes, and leave others running.
func (c check) unlistedMember(m events.Member) facts.Blockers {
	name, listed := cmp.Or(m.Name, m.IP), slices.ContainsFunc(c.Planes(), func(n *facts.Node) bool { return n.Is(m.IP) || n.Is(m.Name) })
	return facts.Block(facts.Conflict, nil, "etcd-members", "etcd's member %s is not a control plane of the manifest, and would go on running", name).
		Fix("list its host under controlPlane; or, if it is gone: --lost %s", name).If(!listed && !c.NamedLost(name) && !c.NamedLost(m.IP))
}

// rebuildConflicts requires a survivor with data, and the operator's word on each of the others.
func (c check) rebuildConflicts(now time.Time) facts.Blockers {
	n, lost := c.Survivor(), c.Run.Options.Lost
	switch {
	case n == nil || n.Among(lost):
		return facts.Block(facts.Conflict, nil, "from-member", "%s is not a listed control plane, or is named as lost", c.Origin()).Fix("name the one that has survived")
	case !n.Answers() || n.Last().Running != "":
		return nil
	case n.Last().Plane == nil || !slices.Contains([]events.Stage{"", events.RebuildBegun}, n.Last().Unfinished.Stage):
		return facts.Block(facts.Conflict, n, "from-member", "it holds no member of etcd").Fix("name another, or restore from an archive")
	}
	known := c.Evidence(now, nil)
	unneeded := guard.Foresee(known, guard.Action{Node: known.Host(n), Effects: events.Effects{events.Rebuilds}}).Only(facts.Conflict)
	return slices.Concat(c.upgradePath(), c.fixedSettings(n), unneeded, facts.Each(c.Planes(), func(other *facts.Node) facts.Blockers {
		return facts.Block(facts.Conflict, other, "lost", "a rebuild gives up its member of etcd").Fix("consent with --lost %s", other.Name()).If(other != n && !other.Among(lost))
	}))
}
