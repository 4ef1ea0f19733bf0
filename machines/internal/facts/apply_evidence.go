package facts

import (
	"cmp"
	"maps"
	"time"

	"github.com/pawl/pawl/events"
)

func (s *State) applyEvidence(e events.Event, n *Node) {
	switch data := e.Data.(type) {
	case events.ProbeRequested:
		for _, t := range data.Targets {
			if n := s.byID[t.ID]; n != nil {
				n.Seen.ask(e)
			}
		}
		if data.Cluster {
			s.Cluster.ask(e)
		}
	case events.HostObserved:
		if n != nil {
			s.noteHost(e, n, data)
		}
	case events.HostsUnchanged:
		s.each(data.Nodes, func(n *Node) {
			seen := n.Seen.Last
			seen.AsOf = events.Moment{}
			s.invalidate(n)
			s.noteHost(e, n, seen)
			n.Seen.Repeated = true
		})
	case events.ClusterObserved:
		s.noteCluster(e, data)
	case events.CloudRequested:
		s.Cloud.ask(e)
	case events.CloudObserved:
		s.noteCloud(e, data)
	case events.ServersAssigned:
		s.noteAssigned(e, data.Servers)
	case events.ServersMissing:
		s.each(data.Nodes, func(n *Node) { n.Seen.Last, n.Seen.AsOf = events.HostObserved{Fault: errNoServer}, s.Cloud.AsOf })
	}
}

func (s *State) noteCluster(e events.Event, seen events.ClusterObserved) {
	s.Cluster.answer(e, seen, seen.AsOf)
	if seen.API.OK {
		s.noteMaintenance(seen.Maintenance)
	}
	if seen.NodeCount > 0 && !s.AnyInFlight(events.Remove, events.UndoJoin, events.DeleteServer) {
		if seen.NodeCount < s.nodeCount { // only the hosts' probes can say whose is gone
			s.nodeLost, s.cache.roster = s.Cluster.AsOf.Sequence-1, nil
		}
		s.nodeCount = seen.NodeCount
	}
	if r := s.cache.roster; r != nil && len(seen.NotReady) > 0 {
		for i, n := range r.inScope {
			if r.notes[i].idle && s.Cluster.Last.IsNotReady(n.Name()) {
				s.invalidate(n)
			}
		}
	}
	if seen.Archive != nil && s.Run != nil {
		s.Run.Archive = *seen.Archive
	}
	if seen.Differences != nil && s.Run != nil {
		s.Run.Compared.note(seen.Differences, false)
	}
	if seen.Nodes != nil {
		s.Census, s.Inherited = seen.Nodes, seen.Inherited
	}
	s.noteMachines(e)
	maps.DeleteFunc(s.PassingSince, func(name string, _ time.Time) bool { return !seen.Checks[name].OK })
	for name, check := range seen.Checks {
		if check.OK && s.Run != nil && s.Cluster.After(s.Run.turnEnded) {
			s.PassingSince[name] = cmp.Or(s.PassingSince[name], e.Time)
		}
	}
}

func (s *State) noteHost(e events.Event, n *Node, seen events.HostObserved) {
	n.Seen.answer(e, seen, seen.AsOf)
	if seen.Fault != nil {
		n.lockFailures = 0 // this explains them, and the host may come back
		return
	}
	if seen.Compared {
		n.Compared.note(seen.Differences, true)
	}
	sameKeys := maps.Equal(n.Keys, seen.Keys)
	n.Rekeyed = n.Rekeyed || n.Keys != nil && !sameKeys || seen.KeyTrust == events.KeyReplaced
	if seen.CA != "" || !sameKeys {
		n.keysHeldCA = seen.CA
	}
	n.Keys, n.SeenEnrolled = maps.Clone(seen.Keys), n.SeenEnrolled || seen.Enrolled && seen.Unfinished.Stage == ""
	// A resume that ends no pause of this log's needs no event, and still overrules an older pause on another host.
	if mark := s.PauseOn(n); s.Paused == nil && !mark.Paused && mark.Overrules(s.PauseMark) {
		s.PauseMark = mark
	}
	if data := etcdDataOf(&seen); data != n.Data {
		n.Data = data
		s.noteEpoch(e)
	}
	if seen.Plane != nil && seen.Keyrings != nil && s.Belongs(n) && !s.Superseded(n) {
		s.keyrings = seen.Keyrings
	}
	if n.Consent == "" {
		s.noteAddress(e, n, seen.IP)
		n.Known.Name = seen.Name
	}
	switch {
	case seen.Operation.Kind != "":
		n.Turn.Operation = seen.Operation.Kind
	case seen.Node != nil && seen.Node.Cordoned != "":
		n.Turn.Operation = seen.Node.Cordoned
	case n.Turn.Stage < Drained:
		n.Turn.Operation = ""
	}
}

func (s *State) noteAddress(e events.Event, n *Node, ip string) {
	if n.Known.IP == ip {
		return
	}
	if s.Settings().NoProxy != nil {
		s.cache.settings, s.cache.roster = nil, nil // the proxy must pass it by
	}
	if n.Server.ID == "" && !n.Host.OutsideCloud && ip != n.Host.Address && ip != n.Host.PrivateAddress {
		s.voidCloud(n, e.Sequence) // the cloud may know it by this address
	}
	n.Known.IP = ip
}

// PauseOn is the mark that a node showed, if it can speak for this cluster.
func (s *State) PauseOn(n *Node) events.PauseMark {
	if h := n.Last(); n.IsPlane() && (s.CA == "" || h.CA == "" || h.CA == s.CA) {
		return h.Pause
	}
	return events.PauseMark{}
}

var errNoServer = &events.Fault{Kind: events.Transient, Message: "there is no server to log in to yet", Fix: "wait for the cloud to start it"}

// KnownUnaddressable reports whether the latest word on the node is that no probe can be sent to it.
func (n *Node) KnownUnaddressable() bool { return n.Last().Fault == errNoServer }

func (s *State) noteCloud(e events.Event, seen events.CloudObserved) {
	s.Cloud.answer(e, seen, events.Moment{})
	s.cache.roster = nil
	switch {
	case seen.Fault != nil: // unknown is not absent
	case seen.Managed != nil:
		s.noteWorkers(seen.Managed)
	default:
		s.noteServers(e)
		if s.Run != nil {
			s.Run.CloudSetUp = seen.Infrastructure.Changes == nil && !s.Resetting() && (s.Run.CloudSetUp || s.Cloud.Fresh())
		}
	}
}

func (s *State) noteAssigned(e events.Event, assignments []events.Assignment) {
	for _, a := range assignments {
		if n := s.byID[a.Node]; n != nil && n.Server.ID != a.Server {
			if n.Server.ID != "" {
				n.Keys, n.Locked = nil, false
			}
			n.Server.ID = a.Server
		}
	}
	s.cache.roster = nil
	s.noteServers(e)
}

// noteServers brings each node's server up to date with the cloud's latest answer.
func (s *State) noteServers(e events.Event) {
	owned, matched := map[string]events.Server{}, map[string][]events.Server{}
	for _, server := range s.Cloud.Last.Servers {
		if s.Owns(server) {
			owned[server.ID] = server
		}
		matched[server.Node] = append(matched[server.Node], server)
	}
	for _, n := range s.Nodes {
		switch server, listed := owned[n.Server.ID]; {
		case n.State == events.Removed || n.Unlisted && n.Pool == "":
		case n.Pool == "" && len(matched[n.ID]) == 1:
			n.Server = matched[n.ID][0]
		case n.Pool == "":
			n.Server = events.Server{}
		case !listed || server.Name != n.Host.Name:
			n.Absent = true
		default:
			before := s.Address(n)
			n.Server, n.Absent = server, false
			if s.Address(n) != before {
				s.voidAddress(n, e.Sequence)
			}
		}
	}
	if host := s.cloudEndpoint(); s.EndpointFromCloud && host != s.Manifest.Endpoint.Host {
		s.Manifest.Endpoint.Host, s.cache.settings = host, nil
	}
	for _, n := range s.Nodes {
		if n.KnownUnaddressable() && n.Fresh() && s.Addressable(n) {
			s.voidAddress(n, e.Sequence)
		}
	}
}

// cloudEndpoint is the endpoint's host, for a manifest that leaves it to the cloud.
func (s *State) cloudEndpoint() string {
	switch seen, planes := &s.Cloud.Last, s.Planes(); {
	case seen.Balancer != nil:
		return seen.Balancer.Address
	case seen.Missing != "", s.Manifest.Cloud.OwnBalancer() && (s.Resetting() || s.hasServers()):
		return cmp.Or(s.Manifest.Endpoint.Host, "127.0.0.1") // a reset or a backup needs none, but no host is probed without one
	case len(planes) > 0 && !s.Manifest.Cloud.HasBalancer():
		return cmp.Or(planes[0].Server.PrivateAddress, planes[0].Server.Address)
	}
	return ""
}
