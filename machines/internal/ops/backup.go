package ops

import (
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/facts"
)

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
		if !n.Member() && n.Fresh() && n.Answers() {
			return nil
		}
		return p.NotServing(n, p.now)
	})
	if p.waits == nil {
		p.waits = facts.Block(facts.Unfit, nil, "cluster", "no listed control plane holds a cluster").Fix("list its control planes")
	}
}
