package facts

import (
	"slices"

	"github.com/pawl/pawl/events"
)

// A restore keeps the cluster's CA, so a control plane that missed it still looks like
// one of the cluster's. Its lineage tells it apart, with or without the log.

// EtcdData is the lineage of the data that a control plane was last seen to hold.
type EtcdData struct {
	events.Lineage
	ca string
}

func etcdDataOf(h *events.HostObserved) EtcdData {
	if h.Plane == nil || h.Unfinished.Stage != "" {
		return EtcdData{}
	}
	return EtcdData{h.Lineage, h.CA}
}

// noteEpoch follows the latest lineage. What was seen under another may have come from a superseded etcd.
func (s *State) noteEpoch(e events.Event) {
	var latest int64
	for _, n := range s.Nodes {
		if n.IsPlane() && n.State != events.Removed && (n.Data.ca == s.CA || s.CA == "" && !n.Unlisted) {
			latest = max(latest, n.Data.Epoch)
		}
	}
	if latest != s.Epoch {
		s.Epoch = latest
		s.voidAll(e.Sequence)
	}
}

// Superseded reports whether a host holds this cluster's control plane as it was before a restore, or part of it.
func (s *State) Superseded(n *Node) bool {
	h := n.Last()
	return h.Lineage.Epoch < s.Epoch && (h.Plane != nil && h.Unfinished.Stage == "" || n.CutRestore())
}

// CutRestore reports whether a step of a restore was cut short on the host.
func (n *Node) CutRestore() bool {
	return slices.Contains([]events.Stage{events.SetAsideBegun, events.RestoreBegun, events.RebuildBegun}, n.Last().Unfinished.Stage)
}

// Restored returns the control plane that holds a restore which has yet to be finished, or nil.
func (s *State) Restored() *Node {
	return First(s.Planes(), func(n *Node) bool { return n.Data.Unfinished != "" && n.Data.Epoch == s.Epoch })
}

// Origin names the run's origin as a [events.Lineage] does. For an archive, a probe must first read it.
func (s *State) Origin() string {
	if origin := s.Run.Options.Origin; origin != nil && origin.Member != "" {
		return origin.Member
	}
	return s.Run.Archive.Digest
}

// Restoring reports whether the run has yet to put its origin in place. An earlier run of the same command may have.
func (s *State) Restoring() bool {
	if s.Run.Options.Origin == nil || s.Run.restored {
		return false
	}
	// A rebuild loses nothing by being done again, should a member that joined it have died.
	n, again := s.Restored(), s.Run.Options.Origin.Member != "" && !s.Cluster.Last.Etcd.OK
	return n == nil || n.Data.Unfinished != s.Origin() || again
}

// RestoringArchive is [State.Restoring] where the origin is an archive.
func (s *State) RestoringArchive() bool { return s.Restoring() && s.Run.Options.Origin.Member == "" }

// Survivor is the control plane that the run is to rebuild etcd from, or nil.
func (s *State) Survivor() *Node {
	return First(s.Planes(), func(n *Node) bool { return s.Restoring() && !s.RestoringArchive() && n.Is(s.Run.Options.Origin.Member) })
}

// ArchiveUnread reports whether the archive has yet to be read to its end.
func (s *State) ArchiveUnread() bool {
	a := s.Run.Archive
	return s.RestoringArchive() && a.Digest == "" && (a.Fault == nil || Retriable(a.Fault))
}

// ReadingArchive reports whether the run waits for nothing but a probe to read it.
func (s *State) ReadingArchive() bool {
	return s.ArchiveUnread() && s.Run.Archive.Fault == nil && !slices.ContainsFunc(s.InScope(), func(n *Node) bool { return !n.Fresh() })
}

// NamedLost reports whether the run's --lost means the node or member with a name or address.
func (s *State) NamedLost(name string) bool {
	lost := s.Run.Options.Lost
	return len(lost) > 0 && (slices.Contains(lost, name) || slices.ContainsFunc(s.Nodes, func(n *Node) bool { return n.Is(name) && n.Among(lost) }))
}
