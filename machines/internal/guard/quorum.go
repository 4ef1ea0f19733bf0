package guard

import (
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/facts"
)

// quorum: etcd keeps its quorum, and the endpoint an API server, while a control plane is down
// and once it has left. No member's data goes while etcd still lists it.
func quorum(c claim) facts.Blockers {
	n := c.Node
	if c.does(events.StallsMembers) { // each in turn, so none may be down
		return append(hasQuorum(c), facts.Each(c.Voters(), facts.Host.NotServing)...)
	}
	if !n.IsPlane || c.Managed {
		return nil
	}
	var shut facts.Blockers
	if c.does(events.Wipes, events.SetsAside, events.DeletesNode) && !c.does(events.RemovesMember) {
		etcd, missing := c.Etcd()
		listed := facts.Block(facts.Temporary, nil, "quorum", "etcd still lists the member of %s", n.Name()).Fix("wait for it to be removed, or run the same command again")
		shut = slices.Concat(missing, listed.If(n.MemberIn(etcd)))
	}
	switch {
	case c.does(events.RemovesMember), c.leaves() && n.Turn.Stage < facts.OutOfEtcd:
		// Its member may have failed only for want of a quorum, and a joining member's vote may count at any moment.
		shut = slices.Concat(shut, noView(n).Only(facts.Unseen), facts.Each(c.Planes(), func(h facts.Host) facts.Blockers {
			return h.Block(facts.Unseen, "probe", "it is joining").Fix("wait for that to end").If(h.Awaits(events.AddsMember))
		}))
	case c.leaves(), !c.disrupts():
		return shut
	}
	left, missing := without(c)
	spared := facts.Each(c.others(c.Planes()), facts.Host.Spared)
	switch needed := left.voters/2 + 1; {
	case missing != nil:
		return append(shut, missing...)
	case left.members < needed && !left.unchanged:
		return slices.Concat(shut, spared, facts.Block(facts.Unhealthy, nil, "quorum", "without %s, %d of %d etcd voters would serve, and a quorum is %d", n.Name(), left.members, left.voters, needed).
			Fix("first bring back or replace the control planes that are down"))
	case left.apis == 0:
		return append(shut, facts.Block(facts.Unhealthy, nil, "quorum", "no API server but that of %s is ready", n.Name()).Fix("first bring another back")...)
	}
	return shut
}

func (c claim) leaves() bool { return c.does(events.Retires, events.RemovesMember) }

// A tally is the control plane that would remain: how many voters etcd would have, and how
// many members and API servers would serve. It is unchanged by a node that etcd does not list.
type tally struct {
	voters, members, apis int
	unchanged             bool
}

func without(c claim) (left tally, missing facts.Blockers) {
	etcd, missing := c.Etcd()
	if missing != nil {
		return left, missing
	}
	left.voters = len(facts.Filter(etcd.Members, func(m events.Member) bool { return !m.Learner }))
	left.unchanged = c.leaves() && !c.Node.MemberIn(etcd)
	if c.leaves() && !left.unchanged {
		left.voters--
	}
	others := c.others(c.Voters())
	if c.leaves() && c.Node.Unavailable() { // a dead member may go on the vote of one whose join is to be undone next
		others = append(others, slices.DeleteFunc(c.Planes(), func(h facts.Host) bool { view, _ := h.View(); return h.Consent != "" || !view.VotesHalfJoined })...)
	}
	for _, h := range facts.Filter(others, func(h facts.Host) bool { return h.Spared() == nil }) { // it may be switched off at any moment
		view, noView := h.View()
		missing = append(missing, noView.Only(facts.Unseen)...)
		if view.Etcd && h.MemberIn(etcd) {
			left.members++
		}
		if view.API {
			left.apis++
		}
	}
	return left, missing
}
