package machines

import (
	"slices"

	"github.com/pawl/pawl/events"
)

// Most workers of a large cluster are at rest: there is nothing to do for them
// but wait their turn, and nothing that a gate could hold against them. Decisions
// walk only the others, so that their cost follows the work and not the cluster.

// A repose is what is noted of a node at rest. The zero value is a node that may not be.
type repose uint16

// resting is set in every repose. The lower bits are the phases that the node needs.
const resting repose = 1 << 15

func (r repose) needs(phase int) bool { return r&(1<<phase) != 0 }

// rest judges a node by its own evidence, the manifest and the API's list of Nodes that are not Ready.
func (s *State) rest(n *node) repose {
	h := n.facts()
	calm := n.state == events.Healthy && n.step == nil && n.operation == "" && n.consent == "" && n.locked && !n.isPlane() &&
		n.fresh() && h.Running == "" && h.Unwritable == "" && len(s.health(n)) == 0 && !s.listedNotReady(n) && len(h.Node.Drift) == 0 && h.Operation.Kind == "" &&
		len(h.Unrecorded) == 0 && !h.Uncertified && !requested(n) && len(s.identityWaits(n)) == 0 && len(s.conflicts(n)) == 0 && !older(s.manifest.Kubernetes, versionOf(n))
	if !calm || s.run.goal == events.GoalReset {
		return 0
	}
	r := resting
	for i, phase := range phases {
		if s.needs(n, phase) {
			r |= 1 << i
		}
	}
	return r
}

// restless returns the nodes in scope that are not at rest, in order.
func (s *State) restless() []*node {
	r := s.roster()
	if r.stirred {
		r.restless, r.stirred = nil, false
		for i, was := range r.repose {
			if was == 0 {
				if r.repose[i] = s.rest(r.inScope[i]); r.repose[i] == 0 {
					r.restless = append(r.restless, r.inScope[i])
				}
			}
		}
		r.restless = slices.Clip(r.restless)
	}
	return r.restless
}

func (s *State) atRest(n *node) bool {
	r := s.roster()
	i, ok := r.index[n]
	return ok && r.repose[i] != 0
}

// rouse has a node judged again. It follows every event that could disturb it.
func (s *State) rouse(n *node) {
	if r := s.sorted; r != nil {
		if i, ok := r.index[n]; ok {
			r.repose[i], r.stirred = 0, true
		}
	}
}

// listedNotReady tells that the API, when last asked, had the node's Node as not Ready.
func (s *State) listedNotReady(n *node) bool {
	_, found := slices.BinarySearch(s.cluster.facts.NotReady, n.name())
	return found
}
