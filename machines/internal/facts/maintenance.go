package facts

import (
	"cmp"
	"slices"

	"github.com/pawl/pawl/events"
)

// Maintenance is the node's mark, or nil. The API has it while the host is off, and the host while the API is down.
func (n *Node) Maintenance() *events.Maintenance {
	if !n.Member() { // a host's mark may be from an earlier life
		return n.marked
	}
	if node := n.Last().Node; node != nil && node.Maintenance != nil {
		return node.Maintenance
	}
	return cmp.Or(n.marked, n.Last().Maintenance)
}

// Spares reports whether the run must leave a node alone. It need not if the operator has asked for the
// end of its maintenance, its removal or a reset, or for a restore, which no control plane can be left out of.
func (s *State) Spares(n *Node) bool {
	o := &s.Run.Options
	if n.Maintenance() == nil || n.Consent != "" || n.Among(o.Replace) || s.Resetting() {
		return false
	}
	// A Node that has registered again has lost its cordon with its mark, so the start of maintenance has work to do.
	if node := n.Last().Node; s.Run.Goal == events.GoalMaintain && n.SelectedBy(o.Only) && node != nil && node.Maintenance == nil && n.marked == nil {
		return false
	}
	return (o.Origin == nil || !n.IsPlane()) && (s.Run.Goal != events.GoalEndMaintenance || !n.SelectedBy(o.Only))
}

// InMaintenance is the blocker of a node that is.
func (n *Node) InMaintenance() Blockers {
	return Block(Temporary, n, events.CheckMaintenance, "it is %s", n.Maintenance()).Fix("once its work is done: pawl maintenance end %s", n.Name())
}

// noteMaintenance ties the marks of the cluster's Nodes to the nodes.
func (s *State) noteMaintenance(marks []events.Maintenance) {
	if len(marks) == 0 && !s.anyMarked {
		return
	}
	s.anyMarked = len(marks) > 0
	for _, n := range s.Nodes {
		i := slices.IndexFunc(marks, func(m events.Maintenance) bool {
			name := cmp.Or(n.Known.Name, n.Host.Name)
			return n.State != events.Removed && (m.Node == name || name == "" && m.Place == n.Place.String())
		})
		if i < 0 {
			s.mark(n, nil)
		} else {
			s.mark(n, &marks[i])
		}
	}
}

func (s *State) mark(n *Node, mark *events.Maintenance) {
	if mark != nil {
		n.Known.Name, s.anyMarked = cmp.Or(n.Known.Name, mark.Node), true
	}
	if (mark == nil) != (n.marked == nil) {
		s.cache.roster = nil
	}
	n.marked = mark
}
