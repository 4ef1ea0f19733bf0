package guard

import (
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/facts"
)

// oneCluster: no cluster is made beside another, or in the place of one that may still be there.
func oneCluster(c claim) facts.Blockers {
	switch {
	case c.does(events.Founds):
		return noClusterYet(c)
	case c.does(events.Opens) && contentsOf(c.Node).UnusedInit && c.ClusterElsewhere():
		return c.Node.Block(facts.Temporary, "no-cluster", "its init was never used, and the cluster is elsewhere").Fix("let a run undo it")
	case c.does(events.Opens):
		return c.Node.NoEndpoint() // past this point the init is never cleaned, so no waiver passes it
	case c.does(events.Restores):
		return allSetAside(c)
	case c.does(events.Rebuilds):
		return noQuorumElsewhere(c)
	case c.does(events.Joins):
		return c.Node.NameInUse().Only(facts.Unfit)
	case c.does(events.CreatesServer) && !c.Restoring && len(c.Voters()) == 0 && !slices.ContainsFunc(c.Planes(), finishesInit):
		return c.Node.SignsOfCluster()
	}
	return nil
}

func finishesInit(h facts.Host) bool { return contentsOf(h).Unfinished == events.InitFinishing }

func noClusterYet(c claim) facts.Blockers {
	shut := facts.Each(c.Listed(), func(h facts.Host) facts.Blockers {
		contents, missing := h.Contents()
		if contents.Trace != "" && (h != c.Node || !contents.UnusedInit) {
			return h.Block(facts.Temporary, "no-cluster", "the host holds %s", contents.Trace).Fix("find out whose cluster that is")
		}
		return missing
	})
	// What answered at the endpoint may be an init that has since been undone.
	shut = append(shut, facts.Each(c.Planes(), noView).Only(facts.Unseen)...)
	if shut.Any(facts.Unseen) {
		return shut
	}
	return append(shut, c.Node.SignsOfCluster()...)
}

func noView(h facts.Host) facts.Blockers {
	_, missing := h.View()
	return missing
}

func allSetAside(c claim) facts.Blockers {
	shut := facts.Each(c.Planes(), func(h facts.Host) facts.Blockers {
		if noView(h) == nil && !contentsOf(h).Blank {
			return h.Block(facts.Temporary, "no-cluster", "it has not been set aside").Fix("wait")
		}
		return noView(h)
	})
	if view, _ := c.Node.View(); shut == nil && view.EndpointAnswers {
		return c.Node.Block(facts.Temporary, "no-cluster", "an API server still answers at %s", c.Endpoint).
			Fix("switch off the control plane that it is on, or list that in the manifest")
	}
	return shut
}

// noQuorumElsewhere allows that a rebuild which was cut short may itself be what answers.
func noQuorumElsewhere(c claim) facts.Blockers {
	view, missing := c.Node.View()
	etcd, noQuorum := c.Etcd()
	missing = slices.Concat(missing, noQuorum.Only(facts.Unseen), facts.Each(c.Planes(), noView).Only(facts.Unseen))
	resumed := contentsOf(c.Node).Unfinished == events.RebuildBegun
	others := len(etcd.Members) > 1 || len(etcd.Members) == 1 && !c.Node.MemberIn(etcd) ||
		slices.ContainsFunc(c.others(c.Planes()), func(h facts.Host) bool { view, _ := h.View(); return view.Etcd })
	switch {
	case missing != nil:
		return missing
	case etcd.Quorum && others && resumed && c.Node.IsEndpoint: // it cannot be replaced
		return c.Node.Block(facts.Conflict, "from-member", "its rebuild was cut short, and members that were named as lost are back").
			Fix("switch them off, and run the same pawl restore again")
	case etcd.Quorum && (others || !resumed):
		return facts.Block(facts.Conflict, nil, "from-member", "etcd has a quorum, and needs no rebuilding").
			Fix("replace a member that is dead or half rebuilt with pawl apply --replace")
	case view.Endpoint && (!resumed || !view.API):
		return c.Node.Block(facts.Conflict, "from-member", "the API is ready through the endpoint, so the others are not lost").
			Fix("bring SSH to them back, or switch them off")
	}
	return nil
}
