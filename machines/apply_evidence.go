package machines

import (
	"maps"
	"time"

	"github.com/pawl/pawl/events"
)

func (s *State) noteCluster(e events.Event, data events.ClusterObserved) {
	s.cluster.answer(e, data)
	if r := s.sorted; r != nil && len(data.NotReady) > 0 {
		for i, n := range r.inScope {
			if r.repose[i] != 0 && s.listedNotReady(n) {
				s.rouse(n)
			}
		}
	}
	if data.Archive != nil && s.run != nil {
		s.run.archive = *data.Archive
	}
	if data.Nodes != nil {
		s.census, s.inherited = data.Nodes, data.Inherited
	}
	maps.DeleteFunc(s.holding, func(name string, _ time.Time) bool { return !data.Checks[name].OK })
	for name, check := range data.Checks {
		if _, held := s.holding[name]; check.OK && !held && s.run != nil && s.cluster.after(s.run.vacated) {
			s.holding[name] = e.Time
		}
	}
}

func (s *State) noteAsked(e events.Event, data events.ProbeRequested) {
	for _, t := range data.Targets {
		if n := s.byID[t.ID]; n != nil {
			n.seen.ask(e)
		}
	}
	if data.Cluster {
		s.cluster.ask(e)
	}
}

func (s *State) noteHost(e events.Event, data events.HostObserved) {
	n := s.byID[e.Node]
	if n == nil {
		return
	}
	n.seen.answer(e, data)
	if data.Fault != nil {
		n.lockFailures = 0 // that is why, and it may come back
		return
	}
	sameKeys := maps.Equal(n.keys, data.Keys)
	n.rekeyed = n.rekeyed || n.keys != nil && !sameKeys || data.KeyTrust == events.KeyReplaced
	if data.CA != "" || !sameKeys {
		n.keyHeldCA = data.CA
	}
	s.noteResumed(n)
	n.keys = maps.Clone(data.Keys)
	if held := heritageOf(&data); held != n.held {
		n.held = held
		s.noteEpoch(e)
	}
	if n.consent == "" {
		if n.settled.ip != data.IP {
			if s.settings().noProxy != nil {
				s.derived, s.sorted = nil, nil // the proxy must pass it by
			}
			if n.server.ID == "" && !n.host.OutsideCloud && data.IP != n.host.Address && data.IP != n.host.PrivateAddress {
				n.stirred, s.stirred = e.Sequence, e.Sequence // the cloud may know it by this address
			}
		}
		n.settled.name, n.settled.ip = data.Name, data.IP
	}
	switch {
	case data.Operation.Kind != "":
		n.operation = data.Operation.Kind
	case data.Node != nil && data.Node.Cordoned != "":
		n.operation = data.Node.Cordoned
	case !n.drained:
		n.operation = ""
	}
}
