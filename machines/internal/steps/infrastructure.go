package steps

import (
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/facts"
)

var infrastructureSteps = table{
	events.SetUpCloud: {
		effects: does(events.CallsCloud, events.SetsUpCloud),
		// A step on a server that is cut short leaves some of this work.
		exempt: func(s *facts.State, _ Task) bool {
			return slices.ContainsFunc(s.Nodes, func(n *facts.Node) bool { return n.Tried(events.CreateServer, events.DeleteServer) })
		},
		forecast: func(o outcome) {
			o.cloud.Infrastructure.Changes = nil
			if o.cloud.Balancer == nil && o.s.Manifest.Cloud.HasBalancer() {
				o.cloud.Balancer = &events.Balancer{Address: "new-load-balancer"}
			}
		},
	},
	events.MarkLeftovers: {
		effects: does(events.CallsCloud, events.MarksCloud), unlisted: true,
		request: func(r request) {
			r.Order.Leftovers, r.Order.Tag, r.Order.Doomed = r.s.Unmarked(), r.s.LeftoverTag(), r.s.Run.Options.Remove
		},
		forecast: func(o outcome) { o.cloud.Leftovers = o.s.Leftovers() },
	},
	events.TearDownCloud: {
		effects: does(events.CallsCloud, events.TearsDownCloud), unlisted: true, request: requestTearDown,
		forecast: func(o outcome) {
			o.cloud.Infrastructure.Changes, o.cloud.Leftovers = nil, slices.DeleteFunc(slices.Clone(o.cloud.Leftovers), o.s.Run.Options.Removes)
		},
	},
}

func requestTearDown(r request) {
	r.Order.Leftovers, r.Order.Tag = facts.Filter(r.s.Cloud.Last.Leftovers, r.s.Run.Options.Removes), r.s.LeftoverTag()
	for _, n := range facts.Filter(r.s.Listed(), func(n *facts.Node) bool { return n.Pool == "" && n.Server.ID != "" }) {
		r.Order.Hosts = append(r.Order.Hosts, n.Server.ID)
	}
}
