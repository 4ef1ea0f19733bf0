package run

import (
	"cmp"
	"slices"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/machines/internal/drift"
	"github.com/pawl/pawl/machines/internal/facts"
)

// A cloud is asked less often than a host, since its requests are rationed.
const minCloudPause, maxCloudPause = 500 * time.Millisecond, 30 * time.Second

func (d *decision) cloudAsked() bool {
	return d.Cloud.Round != "" && d.Cloud.Asked.Sequence > d.Run.Started.Sequence
}

// askCloud has one question out at a time, since each costs the project's quota.
func (d *decision) askCloud(urgent bool) {
	if d.cloudAsked() && !d.due(d.Cloud.Asked.Time.Add(probeDeadline)) || !d.cloudAsked() && !urgent && !d.rested(d.Cloud.Answered, minCloudPause, maxCloudPause) {
		return
	}
	request := events.CloudRequested{Cloud: d.Manifest.Cloud, Port: d.Manifest.Endpoint.Port, Destroying: d.Resetting()}
	if d.Managed && !d.Run.Changed {
		request.Drains = events.DrainSurveyFor(d.Run.Goal, &d.Run.Options, &d.Manifest)
	}
	request.Infrastructure = !d.Managed && !d.Run.CloudSetUp
	if d.Resetting() {
		request.Tag = d.LeftoverTag()
	}
	for _, p := range d.Manifest.Pools {
		request.Pools = append(request.Pools, events.PoolSpec{Name: p.Name, Type: p.Type, Image: p.Image})
	}
	for _, n := range d.Nodes {
		switch {
		case n.State == events.Removed, d.Managed && n.IsPlane():
		case n.Pool != "" && n.Server.ID != "":
			request.Known = append(request.Known, n.Server.ID)
		case n.Pool == "" && !n.Unlisted && !n.Host.OutsideCloud:
			request.Hosts = append(request.Hosts, events.Seek(n.ID, n.Host, n.Known.IP))
		}
	}
	d.say(nil, request)
	d.due(d.now.Add(probeDeadline))
}

// observeCloud records an answer, with a node for each machine that is news, and what follows for the others.
func (d *decision) observeCloud(in events.Event, seen events.CloudObserved) {
	switch {
	case seen.Fault != nil:
	case d.Managed && seen.Managed == nil:
		in.Data = events.CloudObserved{Fault: &events.Fault{Kind: events.Transient, Message: "the provider's answer has no cluster in it"}}
	case d.Managed:
		d.declare(d.newWorkers(seen.Managed)...)
	default:
		d.declare(d.newServers(seen.Servers)...)
	}
	d.record(in, nil)
	if seen.Fault != nil || d.Managed {
		return
	}
	for _, part := range events.Chunks(assignments(d.State)) {
		d.say(nil, events.ServersAssigned{Servers: part})
	}
	for _, part := range events.Chunks(unaddressable(d.State, d.now)) {
		d.say(nil, events.ServersMissing{Nodes: part})
	}
}

// assignments gives each pooled node the server of its name. Once it has one, it takes
// another only as a run begins: a run from another store may have replaced it.
func assignments(s *facts.State) (found []events.Assignment) {
	named := map[string][]events.Server{}
	for _, server := range facts.Filter(s.Cloud.Last.Servers, s.Owns) {
		named[server.Name] = append(named[server.Name], server)
	}
	for _, n := range s.Nodes {
		servers, first := named[n.Host.Name], n.Server.ID == ""
		open := n.Pool != "" && n.Absent && n.Consent == "" && n.State != events.Removed
		if open && (len(servers) == 1 && (first || !s.Run.Changed) || len(servers) > 1 && first && s.Resetting()) {
			found = append(found, events.Assignment{Node: n.ID, Server: servers[0].ID})
		}
	}
	return found
}

// unaddressable returns the nodes that no probe can be sent to, unless that is known already.
func unaddressable(s *facts.State, now time.Time) (ids []string) {
	for _, n := range s.Nodes {
		if n.State != events.Removed && !s.Addressable(n) && (!n.KnownUnaddressable() || s.NoView(n, now).Any(facts.Unseen)) {
			ids = append(ids, n.ID)
		}
	}
	return ids
}

// newServers declares the cluster's own servers that no node stands for, so that they can be reported, pruned and destroyed.
func (d *decision) newServers(servers []events.Server) (found []events.Declaration) {
	known := map[string]bool{}
	for _, n := range d.Nodes {
		known[n.Host.Name] = known[n.Host.Name] || n.Pool != "" && n.State != events.Removed
	}
	for _, server := range servers {
		if d.Owns(server) && !known[server.Name] {
			known[server.Name] = true
			role := events.Worker
			if server.Role == events.ControlPlane {
				role = server.Role
			}
			found = append(found, events.Declaration{ID: d.newID(events.Place{Address: server.Name}), Role: role, Host: desired.Host{Name: server.Name}, Pool: server.Pool, Unlisted: true})
		}
	}
	return found
}

// newWorkers declares a provider's master, and each worker whose id is new.
func (d *decision) newWorkers(m *events.Managed) (found []events.Declaration) {
	if place := (events.Place{Address: m.ID}); d.NodeAt(place) == nil {
		found = append(found, events.Declaration{ID: d.newID(place), Role: events.ControlPlane, Host: desired.Host{Server: m.ID, Name: facts.MasterName}, Pool: facts.MasterName})
	}
	departed := facts.Filter(d.Listed(), func(n *facts.Node) bool {
		return n.InTurn() && !n.Replaced && !slices.ContainsFunc(m.Workers, func(w events.ManagedWorker) bool { return w.ID == n.Host.Server && !w.Leaving })
	})
	for _, w := range m.Workers {
		place := events.Place{Address: w.ID}
		if d.NodeAt(place) != nil {
			continue
		}
		found = append(found, events.Declaration{ID: d.newID(place), Role: events.Worker, Host: desired.Host{Server: w.ID}, Pool: w.Pool})
		// One that an earlier run lost may never get a successor, and must not take another's.
		inPool := func(n *facts.Node) bool { return n.Pool == w.Pool && !w.Leaving }
		if old := facts.First(departed, func(n *facts.Node) bool { return inPool(n) && n.BeingReplaced() }, inPool); old != nil {
			found[len(found)-1].Replaces, departed = old.ID, facts.Filter(departed, func(n *facts.Node) bool { return n != old })
		}
	}
	return found
}

// judgeWorkers fires the event that the provider's answer calls for on each of its nodes.
func (d *decision) judgeWorkers() {
	m := d.Cloud.Last.Managed
	if m == nil {
		return
	}
	vacant := m.Vacancies()
	for _, n := range d.Listed() {
		comingUp := n.State != events.Healthy && n.State != events.Unhealthy && (n.Successor || n.Changed) && !d.due(n.ChangedAt.Add(d.Run.Timeout))
		switch {
		case d.full() || n.Step != nil || !d.CloudFresh(n):
		case n.Absent && (n.Replaced || vacant[n.Pool] == 0 && !n.Ordered()):
			d.fire(n, facts.Leave, "the provider no longer has it, and its pool has another or needs none")
		case !n.AtRest() || n.Ordered() && d.Outdated(n):
		case n.Worker.Health.OK:
			d.fire(n, facts.Pass, "the provider calls it healthy")
		case !comingUp:
			d.fire(n, facts.Fail, "ready: "+n.Worker.Health.Why())
		}
	}
}

// balancerFindings is the cloud's view of an endpoint that fails.
func (d *decision) balancerFindings(blockers facts.Blockers) facts.Blockers {
	if d.Cloud.Last.Balancer == nil || !blockers.Names("endpoint") {
		return nil
	}
	return facts.About(facts.Unhealthy, nil, d.Cloud.Last.Balancer.Diagnosis(func(m events.Backend) string {
		if n := facts.First(d.Planes(), func(n *facts.Node) bool { return drift.Backend(n).Is(m) }); n != nil {
			return n.Name()
		}
		return cmp.Or(m.Address, m.Server)
	})...).InCloud()
}
