package ops

import (
	"cmp"
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/drift"
	"github.com/pawl/pawl/machines/internal/facts"
	"github.com/pawl/pawl/machines/internal/steps"
)

func createServer(p *plan, n *facts.Node) *steps.Task {
	return cmp.Or(do(events.CreateServer, n, "pool %s lacks it", n.Pool).If(p.ToJoin(n) && !p.SetUpDue()), hold).If(p.LacksServer(n))
}

// balance keeps the load balancer's members, and waits for the cloud to confirm what has been done.
func balance(p *plan) {
	switch {
	case p.Provider == "" || p.AnyInFlight(events.SetMembers, events.SetUpCloud, events.TearDownCloud):
		return
	case !p.Cloud.Fresh():
		p.wait(facts.AwaitingCloud())
		return
	case p.Cloud.Last.Fault != nil:
		p.wait(p.CloudFault())
		return
	}
	add, remove := drift.Balancer(p.State, nil)
	var changes []string
	for _, m := range add {
		changes = append(changes, "add "+cmp.Or(m.Address, m.Server))
	}
	for _, m := range remove {
		changes = append(changes, "remove "+cmp.Or(m.Address, m.Server))
	}
	t := do(events.SetMembers, nil, "in the load balancer, %s", facts.Commas(changes))
	// A member that the balancer picks by label stays, and one outside the cloud may be out of its reach. Neither does harm.
	tried := p.Run.Attempts[facts.Attempt{Subject: t.Reason, Step: t.Step}]
	addsServer := slices.ContainsFunc(add, func(m events.Backend) bool { return m.Server != "" })
	if !p.SetUpDue() && (addsServer || changes != nil && (tried.Count == 0 || tried.Fault != nil)) {
		p.first(t)
	}
	p.wait(p.strangeServers())
}

// strangeServers lists the cluster's own servers that keep a run from being done.
func (p *plan) strangeServers() facts.Blockers {
	first := map[string]string{}
	return facts.Each(p.Cloud.Last.Servers, func(server events.Server) facts.Blockers {
		switch twin := first[server.Name]; {
		case server.Pool != "" && !p.Deleted[server.ID] && server.Status == events.ServerDeleting && p.Resetting():
			return facts.Block(facts.Temporary, nil, "server", "%s is still being deleted", server.Name).Fix("wait for it to go").InCloud()
		case !p.Owns(server):
		case twin != "" && !p.Resetting():
			return facts.Block(facts.Temporary, nil, "server", "servers %s and %s are both called %s", twin, server.ID, server.Name).
				Fix("delete the one that is not in the cluster").InCloud()
		default:
			first[server.Name] = server.ID
		}
		return nil
	})
}

func installController(p *plan) *steps.Task {
	return do(events.InstallController, nil, "the cluster lacks the manifest's cloud controller for %s", p.Provider).If(!drift.ControllerSettled(p.State))
}

var identify = &rollout{
	name: events.Identify, pace: oneAtATime, windUp: verifyAndConfirm,
	needed: func(s *facts.State, n *facts.Node) bool { return upgrades(s, n) && s.Unidentified(n) },
	stages: []stage{func(t turn) *steps.Task {
		return t.do(events.Identify, "make it %s, and have the cloud controller label it", t.ProviderID(t.n))
	}},
}
