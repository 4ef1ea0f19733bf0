package facts

import (
	"time"

	"github.com/pawl/pawl/events"
)

// maxAge is how long evidence of anything that can change by itself stays current.
const maxAge = 2 * time.Minute

// An Observation is the latest answer about a host, the cluster or the cloud, and the round that will replace it.
type Observation[T any] struct {
	Last T
	// AsOf is when it was asked for: it is no older than that. Answered is when it came.
	AsOf     events.Moment
	Answered time.Time
	// Repeated is set if it said nothing new.
	Repeated bool
	// Round is the id of the request that is out, if one is, and Asked is when that was made.
	Round string
	Asked events.Moment
	// staleAfter is the last event that put it out of date, and stepEnd the last that carried it.
	staleAfter, stepEnd uint64
}

// After reports whether it was asked for after an event of the log.
func (o *Observation[T]) After(sequence uint64) bool { return o.AsOf.Sequence > sequence }

// Fresh reports whether no event has put it out of date.
func (o *Observation[T]) Fresh() bool { return o.After(o.staleAfter) }

// Current reports whether it is fresh, and has not expired.
func (o *Observation[T]) Current(now time.Time) bool { return o.currentAfter(o.staleAfter, now) }

func (o *Observation[T]) currentAfter(sequence uint64, now time.Time) bool {
	return o.After(sequence) && now.Sub(o.AsOf.Time) < maxAge
}

// Pending reports whether a round is out whose answer would be fresh.
func (o *Observation[T]) Pending() bool { return o.Round != "" && o.Asked.Sequence > o.staleAfter }

// Takes reports whether an answer is news, and fresh: it is to the round that is out, or says when it was made.
func (o *Observation[T]) Takes(round string, asOf events.Moment) bool {
	if asOf.Sequence > 0 {
		return asOf.Sequence >= max(o.staleAfter, o.stepEnd, o.AsOf.Sequence-1) && asOf.Time.After(o.AsOf.Time)
	}
	return o.Pending() && round == o.Round
}

func (o *Observation[T]) ask(request events.Event) { o.Round, o.Asked = request.ID, momentOf(request) }

func (o *Observation[T]) answer(e events.Event, seen T, asOf events.Moment) {
	o.Last, o.AsOf, o.Answered, o.Round, o.Repeated = seen, o.Asked, e.Time, "", false
	if asOf.Sequence > 0 {
		// The observer had read that event, so it looked before the next.
		o.AsOf = events.Moment{Sequence: asOf.Sequence + 1, Time: asOf.Time}
	}
}

func momentOf(e events.Event) events.Moment { return events.Moment{Sequence: e.Sequence, Time: e.Time} }

// disturbing are the effects that, on a control plane or the whole cluster, can change how etcd and the API are doing.
var disturbing = events.Effects{
	events.Founds, events.Opens, events.Restores, events.Rebuilds, events.Joins, events.Restarts, events.Reconfigures,
	events.Stores, events.Deploys, events.PublishesKeys, events.Compacts, events.Wipes, events.SetsAside, events.RemovesMember, events.DeletesNode,
}

// Disturbs reports whether such a step is requested or running on the node.
func (n *Node) Disturbs() bool { return n.Awaits(disturbing...) }

// disturbed reports whether it is running.
func (n *Node) disturbed() bool { return n.Disturbs() && n.Step.Running }

// void puts out of date the facts that a step's effects bear on, as it starts or ends.
func (s *State) void(st *Step, at uint64) {
	n := st.Node
	if n != nil {
		n.Seen.staleAfter = at
		if st.Effects.Has(events.ChangesHost, events.CallsCloud) {
			n.contentsStaleAfter = at
		}
		if st.Effects.Has(events.InstallsAPI, events.HandsKeys) {
			n.versionStaleAfter = at
		}
	}
	if st.Effects.Has(events.CallsCloud) {
		s.voidCloud(n, at)
	}
	if st.Effects.Has(disturbing...) && (n == nil || n.IsPlane()) || st.Effects.Has(events.SetsApart, events.TakesBack, events.Certifies) || st.Effects.Has(MachineEffects...) {
		s.Cluster.staleAfter = at
	}
	if st.Effects.Has(events.Locks) {
		// Until the lock was taken, another run could change anything.
		s.Cluster.staleAfter, s.cache.roster = at, nil
		for _, t := range st.Hosts {
			if n := s.byID[t.ID]; n != nil && !n.Locked {
				n.void(at)
			}
		}
	}
}

func (n *Node) void(at uint64) {
	n.Seen.staleAfter, n.contentsStaleAfter, n.versionStaleAfter = at, at, at
}

// voidAddress is for a node that is now reached elsewhere.
func (s *State) voidAddress(n *Node, at uint64) {
	n.void(at)
	if n.IsPlane() {
		s.Cluster.staleAfter = at
	}
}

// voidCloud is for the cloud's answer, and for what that says of a node if n is not nil.
func (s *State) voidCloud(n *Node, at uint64) {
	s.Cloud.staleAfter = at
	if n != nil {
		n.serverStaleAfter = at
	}
}

// voidAll is for the cluster and all its hosts.
func (s *State) voidAll(at uint64) {
	s.Cluster.staleAfter, s.allStaleAfter, s.cache.roster = at, at, nil
	for _, n := range s.Nodes {
		n.void(at)
	}
}

// ClusterSurveyed reports whether the cluster has been looked at since the run began, or was last restored.
func (s *State) ClusterSurveyed() bool { return s.Cluster.After(s.allStaleAfter) }

// CloudFresh reports whether the cloud has answered since a step last changed a node's server.
func (s *State) CloudFresh(n *Node) bool { return s.Cloud.After(n.serverStaleAfter) }

// NoView returns what keeps a host's view of etcd, the API and the endpoint from being current.
func (s *State) NoView(n *Node, now time.Time) Blockers {
	switch {
	case n.disturbed():
		return n.stepRunning()
	case !n.Seen.currentAfter(max(n.Seen.staleAfter, s.Cluster.staleAfter), now):
		return Awaiting(n)
	case n.Last().Fault != nil:
		return s.Unreachable(n)
	}
	return nil
}

func (n *Node) stepRunning() Blockers {
	return Block(Temporary, n, "step", "%s is running on it", n.Step.Step).Fix("wait for it to end")
}
