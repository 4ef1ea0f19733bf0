package machines

import (
	"cmp"
	"net/netip"
	"slices"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// This file is what a cloud's answers mean for the nodes. It knows no provider.

// inCloud is what is known of a node from its cloud.
type inCloud struct {
	// pool is set if the cloud creates or runs it.
	pool, zone string
	// server is the last one seen for it, and absent tells that the latest answer lacked that.
	server events.Server
	absent bool
	// stirred is the event that last put the cloud's answer about it out of date.
	stirred uint64
	// doubted is when a create last ended with its outcome unknown.
	doubted time.Time
	// worker is as its provider last showed it, and succeeded tells that another has taken its place.
	worker    events.ManagedWorker
	succeeded bool
}

func (s *State) clouded() bool { return s.provider != "" }

// address is where the node takes SSH, or empty if it has no server yet.
func (s *State) address(n *node) string {
	switch {
	case n.pool == "":
		return n.host.Address
	case s.manifest.SSH.Bastion != nil && s.manifest.SSH.Bastion.Address != "none":
		return cmp.Or(n.server.PrivateAddress, n.server.Address)
	}
	return cmp.Or(n.server.Address, n.server.PrivateAddress)
}

// addressable tells that a probe can be sent to the node. Until then, the cloud answers for it.
func (s *State) addressable(n *node) bool {
	return s.address(n) != "" && s.manifest.Endpoint.Host != ""
}

func awaitingCloud() blocker {
	return inTheCloud(block(unseen, nil, "cloud", "the cloud's service has not answered yet").fix("check that it is running"))
}

// inTheCloud marks a blocker that only the cloud's next answer can clear.
func inTheCloud(b blocker) blocker {
	b.cloud = true
	return b
}

// cloudSight requires a complete and recent answer from after an event.
func (s *State) cloudSight(since uint64, now time.Time) []blocker {
	if !s.cloud.good(max(since, s.run.started.sequence), now) {
		return []blocker{awaitingCloud()}
	}
	return s.cloudFault()
}

func (s *State) cloudFault() []blocker {
	fault, kind := s.cloud.facts.Fault, passing
	switch {
	case fault == nil:
		return nil
	case !retriable(fault):
		kind = unfit
	}
	return []blocker{inTheCloud(block(kind, nil, "cloud", "%s", fault.Message).fix("%s", cmp.Or(fault.Fix, "wait for the cloud to answer")))}
}

// cloudUnsurveyed lists what the cloud must say before any host is probed.
func (s *State) cloudUnsurveyed() []blocker {
	switch {
	case !s.clouded():
	case !s.cloud.after(s.run.started.sequence):
		return []blocker{awaitingCloud()}
	case s.cloud.facts.Missing != "":
		return s.wrongProject()
	case s.hosted || slices.ContainsFunc(s.inScope(), func(n *node) bool { return !s.addressable(n) }):
		return s.cloudFault()
	}
	return nil
}

// askCloud has one question out at a time, since each costs the project's quota.
func (d *decision) askCloud(urgent bool) {
	switch ev := &d.cloud; {
	case ev.awaits(ev.round, d.run.started.sequence):
		if !d.due(ev.asked.time.Add(probeDeadline)) {
			return
		}
	case !urgent && !d.due(ev.answered.Add(d.pause(ev.answered, minCloudPause, maxCloudPause))):
		return
	}
	request := events.CloudRequested{Cloud: d.manifest.Cloud, Port: d.manifest.Endpoint.Port, Destroying: d.run.goal == events.GoalReset}
	if d.hosted {
		request.Drains = d.drainSurvey()
	}
	for _, n := range d.nodes {
		switch {
		case n.state == events.Removed, d.hosted && n.isPlane():
		case n.server.ID != "" && n.pool != "":
			request.Known = append(request.Known, n.server.ID)
		case n.pool == "" && !n.dropped && !n.host.OutsideCloud:
			request.Hosts = append(request.Hosts, sought(n))
		}
	}
	d.say(d.latest(), nil, request)
	d.due(d.now.Add(probeDeadline))
}

func sought(n *node) events.Sought {
	known := events.Sought{Node: n.id, Server: n.host.Server}
	for _, address := range []string{n.host.Address, n.host.PrivateAddress, n.settled.ip} {
		if _, err := netip.ParseAddr(address); err == nil && !slices.Contains(known.Addresses, address) {
			known.Addresses = append(known.Addresses, address)
		}
	}
	return known
}

// observeCloud records an answer, with a node for each machine that is news.
func (d *decision) observeCloud(in events.Event, facts events.CloudObserved) {
	cause := cmp.Or(in.Cause, d.latest())
	if facts.Fault == nil && d.hosted && facts.Managed == nil {
		in.Data = events.CloudObserved{Fault: &events.Fault{Kind: events.Transient, Message: "the provider's answer has no cluster in it"}}
	} else if facts.Fault == nil {
		for _, part := range chunks(d.newcomers(facts)) {
			d.say(cause, nil, events.NodesDeclared{Nodes: part})
		}
	}
	d.record(in, nil)
}

// newcomers declares the cluster's own servers that no node stands for, so that
// they can be reported, pruned and destroyed.
func (s *State) newcomers(facts events.CloudObserved) []events.Declaration {
	if s.hosted {
		return s.newWorkers(facts.Managed)
	}
	known := map[string]bool{}
	for _, n := range s.nodes {
		known[n.host.Name] = known[n.host.Name] || n.pool != "" && n.state != events.Removed
	}
	var found []events.Declaration
	for _, server := range facts.Servers {
		if s.owns(server) && !known[server.Name] {
			known[server.Name] = true
			host, role := desired.Host{Name: server.Name}, events.Worker
			if server.Role == events.ControlPlane {
				role = server.Role
			}
			found = append(found, events.Declaration{ID: s.newID(s.place(host)), Role: role, Host: host, Pool: server.Pool, Unlisted: true})
		}
	}
	return found
}

// owns tells that a server is the cluster's, and not on its way out.
func (s *State) owns(server events.Server) bool {
	return server.Pool != "" && server.Status != events.ServerDeleting && !s.deleted[server.ID]
}

func (s *State) noteCloud(e events.Event, facts events.CloudObserved) {
	s.cloud.answer(e, facts)
	s.sorted = nil
	switch {
	case facts.Fault != nil:
		return // unknown is not absent
	case facts.Managed != nil:
		s.noteWorkers(facts.Managed)
		return
	}
	owned, matched := map[string][]events.Server{}, map[string][]events.Server{}
	for _, server := range facts.Servers {
		if s.owns(server) {
			owned[server.Name] = append(owned[server.Name], server)
		}
		matched[server.Node] = append(matched[server.Node], server)
	}
	for _, n := range s.nodes {
		switch {
		case n.state == events.Removed || n.dropped && n.pool == "":
		case n.pool == "":
			if n.server = (events.Server{}); len(matched[n.id]) == 1 {
				n.server = matched[n.id][0]
			}
		default:
			s.tie(e, n, owned[n.host.Name])
		}
	}
	s.borrowEndpoint(facts)
	for _, n := range s.nodes {
		if n.state != events.Removed && !s.addressable(n) {
			n.seen.facts, n.seen.asOf = events.HostObserved{Fault: errNoServer}, s.cloud.asOf
		} else if n.facts().Fault == errNoServer && n.fresh() {
			s.voidHost(n, e.Sequence)
		}
	}
}

var errNoServer = &events.Fault{Kind: events.Transient, Message: "there is no server to log in to yet", Fix: "wait for the cloud to start it"}

// tie gives a pooled node its server. Once it has one, it takes another only
// as a run begins: a run from another store may have replaced it.
func (s *State) tie(e events.Event, n *node, named []events.Server) {
	i := slices.IndexFunc(named, func(server events.Server) bool { return server.ID == n.server.ID })
	if n.server.ID == "" && n.consent == "" && (len(named) == 1 || len(named) > 1 && s.run.goal == events.GoalReset) {
		i = 0
	}
	if i < 0 && len(named) == 1 && n.consent == "" && !s.run.changed {
		i, n.keys, n.locked = 0, nil, false
	}
	if n.absent = i < 0; n.absent {
		return
	}
	before := s.address(n)
	if n.server = named[i]; s.address(n) != before {
		s.voidHost(n, e.Sequence)
	}
}

func (s *State) voidHost(n *node, at uint64) {
	if n.voided = at; n.isPlane() {
		s.shaken = at
	}
}

// borrowEndpoint settles an endpoint that the manifest leaves to the cloud.
func (s *State) borrowEndpoint(facts events.CloudObserved) {
	if !s.borrowed {
		return
	}
	host := ""
	if facts.Balancer != nil {
		host = facts.Balancer.Address
	} else if facts.Missing != "" {
		host = cmp.Or(s.manifest.Endpoint.Host, "127.0.0.1") // a reset needs none, but no host is probed without one
	} else if planes := s.planes(); len(planes) > 0 && !s.manifest.Cloud.HasBalancer() {
		host = cmp.Or(planes[0].server.PrivateAddress, planes[0].server.Address)
	}
	if host != s.manifest.Endpoint.Host {
		s.manifest.Endpoint.Host, s.derived = host, nil
	}
}

// order returns what a cloud's service needs for a task, or nil if it is the executor's.
func (s *State) order(t task) *events.Order {
	o := &events.Order{Provider: s.provider}
	switch n := t.node; {
	case t.step == events.SetMembers:
		o.Add, o.Remove = s.memberChanges(n)
	case s.hosted:
		o.Server, o.Name = n.server.ID, n.worker.Name
	case t.step == events.CreateServer:
		o.Name, o.Pool, o.Zone = n.host.Name, n.pool, n.zone
	case t.step == events.DeleteServer:
		o.Server, o.Name = n.server.ID, n.host.Name
	default:
		return nil
	}
	return o
}

// cloudWork is what belongs to no node and is the cloud's to do or to confirm.
func (s *State) cloudWork() (tasks []task, waits []blocker) {
	switch {
	case !s.clouded() || s.running(events.SetMembers):
		return nil, nil
	case !s.cloud.after(s.stirred):
		return nil, []blocker{awaitingCloud()}
	case s.cloud.facts.Fault != nil:
		return nil, s.cloudFault()
	}
	if add, remove := s.memberChanges(nil); len(add)+len(remove) > 0 {
		t := do(events.SetMembers, nil, "%s", describeMembers(add, remove))
		// A member that the balancer picks by label stays, and does no harm.
		if tried := s.run.attempts[attempt{node: t.reason, step: t.step}]; len(add) > 0 || tried.count == 0 || tried.fault != nil {
			tasks = append(tasks, t)
		}
	}
	return tasks, s.strangeServers()
}
