package facts

import (
	"cmp"
	"slices"

	"github.com/pawl/pawl/events"
)

// A roster sorts the nodes. It is kept until an event changes who is on it, and its lists must not be changed.
//
// Most workers of a large cluster are idle: they are healthy, and no step or turn is under way on them.
// What is asked of those is asked once, so that a decision's cost follows the work and not the size of the cluster.
type roster struct {
	planes, listed, condemned, inScope []*Node
	// notes has an entry for each node in scope, and index says which.
	notes []note
	index map[*Node]int
	// sharing counts them by [State.BudgetGroup].
	sharing map[string]int
	// active is out of date unless sorted is set.
	active []*Node
	sorted bool
}

// A note is what is remembered of an idle node: a bit for each test of [State.Select] that was made, and that it passed.
type note struct {
	idle           bool
	tested, passed uint32
}

func (s *State) roster() *roster {
	if s.cache.roster != nil {
		return s.cache.roster
	}
	r := &roster{}
	for _, h := range s.Manifest.ControlPlane {
		if n := s.byPlace[events.PlaceIn(&s.Manifest, h)]; n != nil {
			r.planes = append(r.planes, n)
		}
	}
	r.planes = slices.Clip(append(r.planes, Filter(s.Nodes, func(n *Node) bool { return n.IsPlane() && n.Pool != "" && !n.Unlisted })...))
	r.listed = slices.Concat(r.planes, Filter(s.Nodes, func(n *Node) bool { return !n.IsPlane() && !n.Unlisted }))
	r.condemned = Filter(s.Nodes, func(n *Node) bool { return n.Consent != "" && n.State != events.Removed })
	r.inScope = slices.Concat(r.listed, Filter(s.Nodes, func(n *Node) bool {
		return n.Unlisted && n.State != events.Removed && (n.Consent != "" || s.Resetting() && n.Pool != "")
	}))
	if s.PlanesOnly() {
		r.inScope = r.planes
	}
	r.notes, r.index = make([]note, len(r.inScope)), make(map[*Node]int, len(r.inScope))
	r.sharing = map[string]int{}
	for i, n := range r.inScope {
		r.index[n] = i
		r.sharing[s.BudgetGroup(n)]++
	}
	s.cache.roster = r
	return r
}

// Planes returns the listed control planes, in the manifest's order.
func (s *State) Planes() []*Node { return s.roster().planes }

// Listed returns the nodes that the manifest lists, control planes first.
func (s *State) Listed() []*Node { return s.roster().listed }

// Condemned returns the nodes that this run is to remove, listed or not.
func (s *State) Condemned() []*Node { return s.roster().condemned }

// InScope returns the nodes that this run may touch.
func (s *State) InScope() []*Node { return s.roster().inScope }

// Voters returns the control planes in scope that are in the cluster.
func (s *State) Voters() []*Node {
	voters := Filter(s.Planes(), func(n *Node) bool { return n.Member() || n.Consent != "" && !s.UnknownToCluster(n) })
	return append(voters, s.unlistedVoters()...)
}

// Entrances returns every control plane through which the API and etcd may be reached.
func (s *State) Entrances() []*Node { return slices.Concat(s.Planes(), s.unlistedVoters()) }

func (s *State) unlistedVoters() []*Node {
	return Filter(s.Condemned(), func(n *Node) bool { return n.Unlisted && n.IsPlane() && !s.UnknownToCluster(n) })
}

// Strays returns the nodes that have left the manifest and not the cluster. One whose name is still listed has only changed its address.
func (s *State) Strays() []*Node {
	listed := s.ListedNames()
	return Filter(s.Nodes, func(n *Node) bool { return n.IsStray() && !listed[n.Name()] })
}

func (s *State) ListedNames() map[string]bool {
	listed := map[string]bool{}
	for _, n := range s.Listed() {
		listed[n.Name()] = true
	}
	return listed
}

// IsStray reports whether the manifest does not list a node that still holds something.
func (n *Node) IsStray() bool {
	hasServer := n.Pool != "" && n.Server.ID != "" && !n.Absent && n.State != events.Removed
	return n.Unlisted && (n.Member() || n.State == events.Partial || hasServer)
}

// Active returns the nodes in scope that are not idle, in order.
func (s *State) Active() []*Node {
	r := s.roster()
	if !r.sorted {
		r.active, r.sorted = nil, true
		for i, n := range r.inScope {
			r.notes[i].idle = r.notes[i].idle || s.idle(n)
			if !r.notes[i].idle {
				r.active = append(r.active, n)
			}
		}
		r.active = slices.Clip(r.active)
	}
	return r.active
}

// Select returns the nodes in scope that pass a test, which is told whether each is idle. An idle node's result
// is kept under the key, below 32, so it must follow from the node, the manifest and the run's options alone.
func (s *State) Select(key int, test func(n *Node, idle bool) bool) (selected []*Node) {
	s.Active()
	r, bit := s.roster(), uint32(1)<<key
	for i, n := range r.inScope {
		note := &r.notes[i]
		if !note.idle || note.tested&bit == 0 {
			note.tested, note.passed = note.tested|bit, note.passed&^bit
			if test(n, note.idle) {
				note.passed |= bit
			}
		}
		if note.passed&bit != 0 {
			selected = append(selected, n)
		}
	}
	return selected
}

// idle judges a node by its own evidence, the manifest and the API's list of Nodes that are not Ready.
func (s *State) idle(n *Node) bool {
	h := n.Last()
	if n.IsPlane() || n.State != events.Healthy || n.Step != nil || n.InTurn() || n.Consent != "" || !n.Locked || !n.Fresh() || s.Resetting() || n.Maintenance() != nil {
		return false
	}
	well := h.Running == "" && h.Unwritable == "" && s.Health(n) == nil && !s.Cluster.Last.IsNotReady(n.Name()) && n.Seen.After(s.nodeLost)
	asListed := h.Plane == nil && h.Name == n.Name() && h.IP == cmp.Or(n.Host.PrivateAddress, h.IP) && !Older(s.Manifest.Kubernetes, n.Version())
	return well && asListed && s.IdentityProblems(n) == nil
}

// invalidate has a node judged again. It follows every event that could concern it.
func (s *State) invalidate(n *Node) {
	if r := s.cache.roster; r != nil {
		if i, ok := r.index[n]; ok {
			r.notes[i], r.sorted = note{}, false
		}
	}
}
