package ops

import (
	"cmp"
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/facts"
)

// OutOfSpace reports whether etcd takes no writes for want of room, and this run is to repair that.
func OutOfSpace(s *facts.State) bool {
	repairs := s.Applying() || s.Run.Goal == events.GoalEndMaintenance // which needs a write, and may be what holds up an apply
	return repairs && s.Cluster.Last.Full() && !s.Waived("etcd-alarm", nil) && slices.ContainsFunc(s.Voters(), func(n *facts.Node) bool { return s.Concerns(n) || s.Spares(n) })
}

// makeRoom defragments each member in turn, the leader last, and then disarms the alarm.
// A member that is down is passed by, since it cannot be replaced without writes.
func makeRoom(p *plan) {
	if !OutOfSpace(p.State) {
		return
	}
	p.tasks, p.closed = slices.DeleteFunc(p.tasks, p.routine), true
	if p.AnyInFlight(events.Defragment, events.DisarmAlarm) {
		return
	}
	ills := facts.Each(p.Voters(), func(n *facts.Node) facts.Blockers { return p.NotServing(n, p.now) })
	members := facts.Filter(p.Voters(), func(n *facts.Node) bool { return n.Step == nil && n.ServesEtcd() })
	left := facts.Filter(members, func(n *facts.Node) bool { return !n.Did(events.Defragment) })
	spared := facts.Filter(left, p.Spares)
	switch {
	case p.NoQuorum(p.now) != nil || ills.Any(facts.Unseen) || ills.Names("step"):
		p.wait(append(p.NoQuorum(p.now), ills.Only(facts.Unseen, facts.Temporary)...))
	case spared != nil && len(spared) == len(left): // its member would raise the alarm again
		p.wait(facts.Each(spared, (*facts.Node).InMaintenance))
	case members == nil:
		p.wait(append(ills, p.Alarms()...))
	case left == nil:
		p.tasks = append(p.tasks, *do(events.DisarmAlarm, members[0], "let etcd take writes again"))
	default:
		left = slices.DeleteFunc(left, p.Spares)
		n := cmp.Or(facts.First(left, func(n *facts.Node) bool { return !n.Last().Plane.Database.Leader }), left[0])
		p.tasks = append(p.tasks, *do(events.Defragment, n, "etcd is full: drop its history, and give back this member's free space"))
	}
}
