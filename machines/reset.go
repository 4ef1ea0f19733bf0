package machines

import (
	"slices"

	"github.com/pawl/pawl/events"
)

// resetting returns the function that gives each node's next task in a reset.
// Workers go first, so that the control planes' CA still says whose they are
// if the run is cut short.
func (s *State) resetting(nodes []*node) func(*node) task {
	workers := slices.ContainsFunc(nodes, func(n *node) bool {
		return !n.isPlane() && (s.needsReset(n) || n.pool == "" && s.addressable(n) && (!n.fresh() || !n.answers()))
	})
	return func(n *node) task {
		if !s.needsReset(n) || n.isPlane() && workers {
			return task{}
		}
		if n.pool != "" {
			return do(events.DeleteServer, n, "delete server %s, and all that is on it", n.server.ID)
		}
		if h := n.facts(); !occupiedByCluster(h) {
			return do(events.Reset, n, "delete what pawl has kept on the host")
		}
		if n.isPlane() {
			return do(events.Reset, n, "delete the node's keys, its configuration, its logs, and etcd's data with every copy on the host")
		}
		return do(events.Reset, n, "stop the node's pods and delete its keys and configuration")
	}
}

// needsReset tells that a node has a server, a cluster, or something else that holds its secrets.
func (s *State) needsReset(n *node) bool {
	if n.pool != "" {
		return n.server.ID != ""
	}
	h := n.facts()
	keptData := (h.Remains.Snapshots || h.Remains.SetAside) && h.Cluster.Marked == s.name
	return occupiedByCluster(h) || h.Lineage != events.Lineage{} || keptData || h.Remains.Logins
}

// nothingToReset refuses a reset that would end well without having reached the cluster. Its
// other refusals may be why it has found nothing.
func (s *State) nothingToReset(others []blocker) []blocker {
	if missed := s.missedByReset(); missed != nil || others != nil {
		return missed
	}
	pooled := those(s.inScope(), func(n *node) bool { return n.pool != "" })
	if pooled != nil && s.unseenPools() && !slices.ContainsFunc(pooled, s.needsReset) {
		return []blocker{inTheCloud(block(unfit, nil, "nothing-found", "the cloud shows no server of this cluster, and the log knows of none").
			fix("check that the credentials are for its project and region; if they are, no server is left to delete, and other hosts are reset once pools is out of the manifest"))}
	}
	// A host that an earlier reset has cleared still has the cluster's mark.
	known := func(n *node) bool {
		shown := n.facts().Cluster
		return s.needsReset(n) || shown.Marked == s.name || shown.Marked == "" && shown.Installed || n.facts().Running != ""
	}
	if s.ca != "" || len(s.deleted) > 0 || s.cloudFault() != nil || slices.ContainsFunc(s.inScope(), known) {
		return nil
	}
	return []blocker{block(unfit, nil, "nothing-found", "no listed host holds the cluster %s, or shows that it ever did", s.name).
		fix("check the manifest's addresses; if they are right, there is nothing to reset")}
}

// missedByReset refuses a reset that would forget a cluster without reaching it.
func (s *State) missedByReset() []blocker {
	if slices.ContainsFunc(s.planes(), holdsCluster) {
		return nil
	}
	for _, n := range s.strays() {
		if n.isPlane() && n.member() && n.pool == "" {
			return []blocker{block(unfit, nil, "cluster", "the cluster was last seen on %s, which the manifest does not list", n.name()).
				fix("list it; or, if it is gone for good, move the state folder aside")}
		}
	}
	return nil
}
