package ops

import (
	"cmp"
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/drift"
	"github.com/pawl/pawl/machines/internal/facts"
	"github.com/pawl/pawl/machines/internal/steps"
)

// remove is for the nodes that the run has consent to remove. Any other in such a turn goes back to service.
var remove = &rollout{
	name: events.Remove, needed: func(*facts.State, *facts.Node) bool { return false }, pace: planesThenCanary,
	stages: []stage{deleteUnusedServer, beforeDrain, drain, afterDrain, moveSnapshots, leaveBalancer, leaveEtcd, wipe, deleteNode},
	windUp: returnToService,
}

// leave speaks for every node that is to be removed. It takes it out at once if that is
// repair or has begun. Any other waits for the rollout, when the cluster has its new nodes.
func leave(p *plan, n *facts.Node) *steps.Task {
	switch {
	case n.Consent == "":
		return nil
	case !n.Unlisted && !n.InTurn() && p.Superseded(n) && !p.HasMember(n):
		return setAside(n)
	}
	if t := p.sustain(n); t != nil {
		return t
	}
	// One member at a time, and the dead ones first. One that has begun may be
	// waiting for just this: a dead member counts against its quorum.
	goesFirst := func(other *facts.Node) bool {
		started := other.Step != nil || other.InTurn() && (other.Turn.Stage == facts.OutOfEtcd || !p.Unavailable(n) && n.ServesAPI() || p.Unavailable(other))
		return other != n && other.IsPlane() && (started || p.Unavailable(other) && !p.Unavailable(n))
	}
	waits := n.IsPlane() && !n.InTurn() && slices.ContainsFunc(p.Condemned(), goesFirst)
	awaited := slices.ContainsFunc(p.Listed(), func(next *facts.Node) bool { return p.Predecessor(next) == n })
	ailing := n.IsPlane() && (n.FailingPrograms() != nil || n.State == events.Partial) // no control plane could join beside it
	broken := ailing || p.Unavailable(n) || p.Superseded(n) || p.UnknownToCluster(n)
	return cmp.Or(remove.begin(p, n).If(!waits && (n.InTurn() || broken || awaited)), hold)
}

// sustain gives first aid to a control plane that is to be removed, since the cluster may have no quorum, or no API, without it.
func (p *plan) sustain(n *facts.Node) *steps.Task {
	if !p.StillVotes(n) {
		return nil
	}
	if t := p.recovery(n); t != nil && t.Step == events.RollBack && !p.Cluster.Last.API.OK && n.Last().Operation.Kind != events.Remove {
		return t
	}
	return cmp.Or(do(events.Restart, n, "%s", p.Stopped(n)).If(p.Stopped(n) != ""), renewExpired(p, n))
}

func deleteUnusedServer(t turn) *steps.Task {
	return do(events.DeleteServer, t.n, "delete server %s, which is in no cluster", t.n.Server.ID).If(t.n.Server.ID != "" && t.UnknownToCluster(t.n) && !t.AwaitsAPI(t.n))
}

func moveSnapshots(t turn) *steps.Task {
	return t.do(events.MoveSnapshots, "move etcd's snapshots to a control plane that stays").If(t.StillThere(t.n) && t.n.Last().Remains.Snapshots)
}

// leaveBalancer is due if the balancer sends requests to the node, and has a healthy member that stays to take them over.
func leaveBalancer(t turn) *steps.Task {
	members := cmp.Or(t.Cloud.Last.Balancer, &events.Balancer{}).Members
	healthy := facts.Filter(members, func(m events.Backend) bool { return m.Health.OK })
	takesOver := func(p *facts.Node) bool {
		return p.Consent == "" && p.ServesAPI() && slices.ContainsFunc(healthy, drift.Backend(p).Is)
	}
	balanced := t.n.IsPlane() && !t.n.Did(events.SetMembers) && slices.ContainsFunc(members, drift.Backend(t.n).Is)
	return t.do(events.SetMembers, "take it out of the load balancer").If(balanced && slices.ContainsFunc(t.Voters(), takesOver))
}

func leaveEtcd(t turn) *steps.Task {
	mayBeListed := t.n.Turn.Stage < facts.OutOfEtcd || t.Cluster.Fresh() && t.HasMember(t.n)
	return t.do(events.LeaveEtcd, "hand over etcd's leadership, and remove its member").If(mayBeListed && t.OwnsMember(t.n))
}

func wipe(t turn) *steps.Task {
	if t.n.Pool != "" {
		return in(t.operation, deleteServer(t.n)).If(t.n.Server.ID != "")
	}
	return t.do(events.Reset, "delete the node's keys, configuration and data").If(t.StillThere(t.n))
}

func deleteServer(n *facts.Node) *steps.Task {
	return do(events.DeleteServer, n, "delete server %s, and all that is on it", n.Server.ID)
}

func deleteNode(t turn) *steps.Task {
	switch n := t.n; {
	case n.Pool == "" && n.Unlockable():
		return t.do(events.Remove, "delete its Node; the host is not cleaned, since no step can run on it")
	case n.Pool == "" && !n.Answers():
		return t.do(events.Remove, "delete its Node; the host is cleaned only if it answers")
	}
	return t.do(events.Remove, "delete its Node")
}
