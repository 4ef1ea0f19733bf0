package ops

import (
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/facts"
	"github.com/pawl/pawl/machines/internal/steps"
)

// reset takes the workers first, so that the control planes' CA still says whose they are if the run is cut short.
func reset(p *plan, n *facts.Node) *steps.Task {
	if !p.Resetting() {
		return nil
	}
	waitsFor := func(w *facts.Node) bool {
		return !w.IsPlane() && (NeedsReset(p.State, w) || w.Pool == "" && p.Addressable(w) && (!w.Fresh() || !w.Answers()))
	}
	switch {
	case n.Pool == "" && p.Addressable(n) && !n.Answers():
		return p.wait(p.Unreachable(n))
	case !NeedsReset(p.State, n) || n.IsPlane() && slices.ContainsFunc(p.Active(), waitsFor):
		return hold
	case n.Pool != "":
		return deleteServer(n)
	case !n.Last().Occupied():
		return do(events.Reset, n, "delete what pawl has kept on the host")
	case n.IsPlane():
		return do(events.Reset, n, "delete the node's keys, its configuration, its logs, and etcd's data with every copy on the host")
	}
	return do(events.Reset, n, "stop the node's pods and delete its keys and configuration")
}

// NeedsReset reports whether a node has a server, a cluster, or something else that holds its secrets.
func NeedsReset(s *facts.State, n *facts.Node) bool {
	if n.Pool != "" {
		return n.Server.ID != ""
	}
	h := n.Last()
	keptData := (h.Remains.Snapshots || h.Remains.SetAside) && h.Cluster.Marked == s.Name
	return n.Last().Occupied() || h.Lineage != events.Lineage{} || keptData || h.Remains.Logins
}
