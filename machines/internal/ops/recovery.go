package ops

import (
	"cmp"
	"slices"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/facts"
	"github.com/pawl/pawl/machines/internal/steps"
)

// restore makes a cluster of one member: from an archive, once every control plane
// has been set aside, or from a survivor. The other control planes then join it as
// usual. The workers keep their credentials, and find it by themselves.
func restore(p *plan, n *facts.Node) *steps.Task {
	switch {
	case !p.Restoring():
		return nil
	case n == p.Survivor():
		return do(events.Rebuild, n, "keep a copy of its data, and make it etcd's only member")
	case !p.RestoringArchive():
		return hold
	}
	h, founder, version := n.Last(), p.restorer(), p.Manifest.Kubernetes
	lacksRelease := n.Member() && h.Plane != nil && h.Runtime.OK && h.Plane.Version != version && h.Fetched != version
	switch {
	case n == founder && lacksRelease:
		return do(events.Fetch, n, "download Kubernetes %s and its images, before anything is stopped", version)
	case n != founder && !p.readyToFound(founder): // until then, the others keep what cluster there is
	case n.Last().Occupied():
		return do(events.SetAside, n, "stop its control plane, and keep its data in another folder")
	case n != founder:
	case !p.preparedToFound(n):
		return prepare(n, version)
	case !slices.ContainsFunc(p.Planes(), func(other *facts.Node) bool { return other.Step != nil || !other.Fresh() || other.Last().Occupied() }):
		return do(events.Restore, n, "bring back the cluster as it was at %s", p.Run.Archive.Taken.UTC().Format(time.RFC3339))
	}
	return hold
}

// restorer is the control plane to restore on: the one that has least to lose or to download.
func (p *plan) restorer() *facts.Node {
	return cmp.Or(facts.First(p.Planes(),
		p.IsEndpoint,
		func(n *facts.Node) bool { return n.Step != nil && n.Step.Step != events.SetAside },
		func(n *facts.Node) bool { return !n.Last().Occupied() && p.preparedToFound(n) },
		func(n *facts.Node) bool { return !n.Last().Occupied() },
		func(n *facts.Node) bool { return !n.ServesEtcd() }), p.Founder())
}

func setAside(n *facts.Node) *steps.Task {
	return do(events.SetAside, n, "it missed a restore: stop its control plane, and keep its data in another folder")
}

func finishRestore(p *plan) *steps.Task {
	return do(events.FinishRestore, p.Restored(), "every node is back").If(p.Restored() != nil && p.Applying() && len(p.Run.Options.Only) == 0)
}

// backup asks nothing of the cluster but one member that serves, since a sick cluster needs its backup most.
func backup(p *plan) {
	p.closed = p.Run.Goal == events.GoalBackup
	if !p.closed || p.Run.Done[events.Backup] || p.AnyInFlight(events.Backup) {
		return
	}
	sources := facts.Filter(p.Voters(), func(n *facts.Node) bool { return n.Fresh() && n.Last().Running == "" })
	calm := func(n *facts.Node) bool { return n.ServesEtcd() && n.ServesAPI() && !n.InTurn() }
	if n := facts.First(sources, calm, (*facts.Node).ServesEtcd); n != nil {
		p.first(do(events.Backup, n, "save etcd and the cluster's keys to %s", p.BackupDestination().To))
		return
	}
	p.waits = facts.Each(p.Planes(), func(n *facts.Node) facts.Blockers {
		if running := n.Last().Running; n.Fresh() && running != "" {
			return n.StillRunning(running)
		}
		return p.NotServing(n, p.now).If(n.Member() || !n.Fresh() || !n.Answers())
	})
	p.waits = append(p.waits, facts.Block(facts.Unfit, nil, "cluster", "no listed control plane holds a cluster").Fix("list its control planes").If(p.waits == nil)...)
}
