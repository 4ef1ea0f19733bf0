package facts

import (
	"cmp"
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// Resetting reports whether the run is to destroy the cluster.
func (s *State) Resetting() bool { return s.Run != nil && s.Run.Goal == events.GoalReset }

// Applying reports whether the run is an apply, or a restore that goes on as one.
func (s *State) Applying() bool { return s.Run.Goal == events.GoalApply }

// PlanesOnly reports whether the run has nothing to do with workers.
func (s *State) PlanesOnly() bool {
	return s.Run != nil && (s.Run.Goal == events.GoalBackup || s.Run.Goal == events.GoalRenew)
}

// ChangesCluster reports whether the run may change what belongs to no one node.
func (s *State) ChangesCluster() bool {
	return s.Run.Asked == events.GoalApply && !slices.Equal(s.Run.Options.Only, []string{events.OnlyRepair})
}

// AppliesAll reports whether the run is to bring the whole of the manifest.
func (s *State) AppliesAll() bool {
	return s.Run.Asked == events.GoalApply && len(s.Run.Options.Only) == 0
}

// Selected reports whether the run may do more than repair on a node.
func (s *State) Selected(n *Node) bool { return n.SelectedBy(s.Run.Options.Only) }

// SelectedBy reports whether a run's --only takes the node in.
func (n *Node) SelectedBy(only []string) bool {
	return len(only) == 0 || n.Among(only) || n.IsPlane() && slices.Contains(only, events.OnlyControlPlane)
}

// Concerns reports whether the run repairs a node, and waits for it to be healthy.
func (s *State) Concerns(n *Node) bool {
	return s.Selected(n) || s.repairsAll() && (n.Member() || s.ToJoin(n) || n.State == events.Partial)
}

// ToJoin reports whether the run is to join a blank host. For one that was in the cluster before, that is repair.
func (s *State) ToJoin(n *Node) bool {
	return s.Applying() && (s.Selected(n) || s.repairsAll() && s.Returning(n))
}

func (s *State) repairsAll() bool { return slices.Contains(s.Run.Options.Only, events.OnlyRepair) }

// Returning reports whether a node, or the one before it, was in the cluster.
func (s *State) Returning(n *Node) bool { return n.Successor || slices.Contains(s.Census, n.Name()) }

// Alone reports whether the cluster has one node, whose pods have nowhere else to go.
func (s *State) Alone() bool { return len(s.Census) == 1 && len(s.InScope()) == 1 }

// NamesAddon reports whether a list of the run's options has an add-on.
func NamesAddon(names []string, addon string) bool {
	return slices.Contains(names, events.AddonPrefix+addon)
}

// Waived reports whether the run ignores a check on a node, or on the cluster if n is nil.
func (s *State) Waived(check string, n *Node) bool {
	return slices.ContainsFunc(s.Run.Options.Waivers, func(w events.Waiver) bool {
		return w.Check == check && (w.Node == events.Any || n == nil && w.Node == "cluster" || n != nil && n.Is(w.Node))
	})
}

// Unwaived returns the blockers that no waiver passes. Missing evidence cannot be waived.
func (s *State) Unwaived(blockers Blockers) Blockers {
	return Filter(blockers, func(b Blocker) bool { return b.Kind == Unseen || !s.Waived(b.Check, b.Subject) })
}

// BackupDestination is where the run's backups go, or nil.
func (s *State) BackupDestination() *desired.Backup {
	return cmp.Or(s.Run.Options.Backup, s.Manifest.Backup)
}

// scheduled reports whether a backup goes where those of the manifest in force do.
func (s *State) scheduled(to *desired.Backup) bool {
	policy := cmp.Or(s.Displaced, &s.Manifest).Backup
	return to != nil && policy != nil && to.To == policy.To
}
