package machines

import (
	"time"

	"github.com/pawl/pawl/events"
)

// gate returns every reason why a step may not start now. It is asked before
// the step is requested, and again when it is claimed.
func (s *State) gate(step events.Step, n *node, now time.Time) []blocker {
	switch step {
	case events.Unlock:
		return nil
	case events.Lock:
		return s.majority((*node).answers)
	}
	if shut := s.majority(locked); shut != nil {
		return shut
	}
	for _, host := range s.listed() {
		// Init needs every host, so that no other run can be starting one.
		if (host == n || step == events.Init) && unlocked(host) {
			return []blocker{block(passing, host, "owner", "this run has not locked the host").fix("wait for the lock")}
		}
	}
	return s.conditions(step, n, now)
}

// conditions is the part of a gate that is about the cluster, whoever has the lock.
func (s *State) conditions(step events.Step, n *node, now time.Time) (shut []blocker) {
	if n != nil {
		if shut := workable(n); shut != nil {
			return shut
		}
	}
	switch step {
	case events.Prepare:
		return s.fitness(n)
	case events.Init:
		return append(s.fitness(n), s.canInit(n, now)...)
	case events.FinishInit:
		return s.endpoint(n, now)
	case events.InstallNetwork:
		if shut := s.canCall(nil, now); shut != nil {
			return shut
		}
		return s.endpoint(s.via(nil), now)
	case events.Join:
		return append(s.fitness(n), s.canJoin(n, now)...)
	case events.UndoJoin:
		if n.isPlane() {
			shut = s.etcdQuorum(now)
		}
		return append(shut, s.canCall(n, now)...)
	case events.Label, events.RevokeTokens:
		return s.canCall(nil, now)
	}
	return nil
}

// majority requires that most of the listed control planes are ours, which two
// runs cannot both have.
func (s *State) majority(ours func(*node) bool) []blocker {
	planes := s.planes()
	var shut []blocker
	for _, n := range planes {
		switch {
		case ours(n):
		case n.fresh() && !n.answers():
			shut = append(shut, unreachable(n))
		default:
			shut = append(shut, awaiting(n))
		}
	}
	if len(shut)*2 < len(planes) {
		return nil
	}
	return shut
}

// workable requires that the host answered since it last changed, and runs no step.
func workable(n *node) []blocker {
	switch h := n.facts(); {
	case !n.fresh():
		return []blocker{awaiting(n)}
	case h.Fault != nil:
		return []blocker{unreachable(n)}
	case h.Running != "":
		return []blocker{occupied(n)}
	}
	return nil
}

func occupied(n *node) blocker {
	return block(passing, n, "running", "%s, started by an earlier run, is still running on the host", n.facts().Running).
		fix("wait for it to end; its output is under /var/lib/pawl/jobs")
}

// canInit requires proof that there is no cluster.
func (s *State) canInit(founder *node, now time.Time) []blocker {
	var shut []blocker
	for _, n := range s.listed() {
		if ills := workable(n); ills != nil {
			shut = append(shut, ills...)
		} else if h := n.facts(); len(h.Traces) > 0 && (n != founder || !disposable(h)) {
			shut = append(shut, block(passing, n, "no-cluster", "the host holds %s", h.Traces[0]).fix("find out whose cluster that is"))
		}
	}
	if !founder.seen.good(0, now) {
		shut = append(shut, awaiting(founder))
	}
	return append(shut, s.signsOfCluster(founder)...)
}

// signsOfCluster lists the reasons, apart from the hosts' files, to think that
// a cluster exists.
func (s *State) signsOfCluster(founder *node) []blocker {
	var signs []blocker
	if s.ca != "" {
		signs = append(signs, block(unfit, nil, "no-cluster", "the log remembers a cluster (CA %.12s) that was never reset, and no listed host holds it", s.ca).
			fix("list its control planes; or, if it is gone for good, say so with pawl reset"))
	}
	// Once the founder's own API server has started, it may be the one that answers.
	if h := founder.facts(); h.EndpointAnswers && !disposable(h) {
		signs = append(signs, block(unfit, founder, "no-cluster", "an API server already answers at %s, and no listed host holds its cluster", s.manifest.Endpoint.Address()).
			fix("list that cluster's control planes, or correct the endpoint"))
	}
	return signs
}

func (s *State) canJoin(n *node, now time.Time) []blocker {
	shut := append(s.endpoint(n, now), s.canCall(n, now)...)
	if h := n.facts(); s.sight(n, now) == nil {
		if !h.Lookup.OK {
			shut = append(shut, lookupFailed(n))
		} else if h.Node != nil {
			shut = append(shut, nameTaken(n))
		}
	}
	if !n.isPlane() {
		return shut
	}
	for _, other := range s.planes() {
		if other == n || !other.member() && other.state != events.Partial && (other.step == nil || !stepRules[other.step.Step].shakes) {
			continue
		}
		if blind := s.sight(other, now); blind != nil {
			shut = append(shut, blind...)
		} else {
			shut = append(shut, components(other)...)
		}
	}
	return append(shut, s.etcdWhole(now)...)
}

// via returns a control plane, other than except, through which this run can
// use the API, or nil.
func (s *State) via(except *node) *node {
	for _, n := range s.planes() {
		if n != except && n.member() && serves(n) && (n.step == nil || !stepRules[n.step.Step].shakes) {
			return n
		}
	}
	return nil
}

// canCall requires a control plane through which to use the API.
func (s *State) canCall(except *node, now time.Time) []blocker {
	if n := s.via(except); n != nil {
		if n.seen.good(s.shaken, now) {
			return nil
		}
		return []blocker{awaiting(n)}
	}
	var shut []blocker
	for _, n := range s.planes() {
		if n == except || !n.member() {
			continue
		}
		if blind := s.sight(n, now); blind != nil {
			shut = append(shut, blind...)
		} else {
			shut = append(shut, components(n)...)
		}
	}
	if shut == nil {
		shut = append(shut, noPlane(unhealthy))
	}
	return shut
}

func noPlane(kind blockerKind) blocker {
	return block(kind, nil, "control-plane", "no listed control plane serves the cluster that the other hosts are in").
		fix("list its control planes; or, if it is gone for good, clear the hosts with pawl reset")
}
