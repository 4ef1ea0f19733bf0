package machines

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pawl/pawl/events"
)

// A cluster is told from others by its CA, and a manifest has only its name. The
// hosts' marks tie the two together, so that an empty log knows them too.

// caHolders returns the listed control planes that have the cluster's CA.
func (s *State) caHolders() []*node {
	ca := s.clusterCA()
	return those(s.planes(), func(n *node) bool { return ca != "" && n.facts().CA == ca })
}

// wrongName refuses a manifest that calls the cluster on its control planes by another name.
func (s *State) wrongName() []blocker {
	name := s.nameOnHosts()
	if name == "" || name == s.name {
		return nil
	}
	return []blocker{block(conflict, nil, events.CheckClusterName, "the control planes hold the cluster %s, and the manifest's name is %s", name, s.name).
		fix("list the hosts of %s; or, if you do mean that cluster, set name: %s", s.name, name)}
}

// nameOnHosts is what the control planes call their cluster, or empty if it has yet to be named.
func (s *State) nameOnHosts() string {
	holders := s.caHolders()
	var marked string
	for _, n := range holders {
		if name := n.facts().Cluster.Marked; name != "" && (marked == "" || name != s.name) {
			marked = name
		}
	}
	adopted := slices.ContainsFunc(holders, func(n *node) bool { return n.facts().Cluster.Presumed() == "" })
	if marked != "" || len(holders) == 0 || adopted || s.ca != "" {
		return marked
	}
	return holders[0].facts().Cluster.Presumed()
}

// claimedByAnother tells that what a host holds is marked as another cluster's. Where
// it has this cluster's CA, the control planes' marks decide.
func (s *State) claimedByAnother(h *events.HostObserved) bool {
	marked, holds := h.Cluster.Marked, occupiedByCluster(h) || h.Lineage != events.Lineage{}
	return holds && marked != "" && marked != s.name && (h.CA == "" || h.CA != s.clusterCA())
}

// stranger refuses a host that is another cluster's, by its mark or its CA.
func (s *State) stranger(n *node, ca string) []blocker {
	if found := foreign(n, ca); found != nil || !s.claimedByAnother(n.facts()) {
		return found
	}
	name := n.facts().Cluster.Marked
	return []blocker{block(unfit, n, "cluster", "the host is in another cluster, %s", name).
		fix("take it out of the manifest; or, if you do mean that cluster, set name: %s", name)}
}

// provenCA is the cluster's CA, if the log, a control plane or its cloud shows that it goes by the manifest's name.
func (s *State) provenCA() string {
	named := func(n *node) bool {
		return n.facts().Cluster.Marked == s.name || n.facts().Cluster.Kubeadm == s.name || n.pool != ""
	}
	if s.ca == "" && !slices.ContainsFunc(s.caHolders(), named) {
		return ""
	}
	return s.clusterCA()
}

// kubeadmName is the cluster's clusterName, if a control plane shows it.
func (s *State) kubeadmName() (name string) {
	for _, n := range s.caHolders() {
		name = cmp.Or(name, n.facts().Cluster.Kubeadm)
	}
	return name
}

// unproven refuses to reset a host unless all that it holds is shown to be this cluster's.
func (s *State) unproven(n *node) []blocker {
	h := n.facts()
	if found := s.stranger(n, s.clusterCA()); found != nil {
		return found
	}
	marked, unfinished := h.Cluster.Marked == s.name, h.Unfinished.Stage != ""
	switch {
	case n.pool != "", len(h.Traces) == 0: // the cloud's marks say whose a pool's server is
	case h.CA != "" && h.CA == s.provenCA():
	case disposable(h), unfinished && h.CA == "": // pawl's own work, and not marked as another's
	case h.CA != "" && h.Plane != nil && !n.isPlane():
		return []blocker{block(unfit, n, "cluster", "the host is a control plane, and the manifest lists it as a worker").
			fix("take it out of the manifest; or, if it is this cluster's, list it under controlPlane")}
	case h.CA != "" && marked:
	case h.CA == s.clusterCA() && s.kubeadmName() != "":
		return []blocker{block(unfit, nil, "cluster", "nothing shows that the cluster on these hosts is %s: pawl has not adopted it, and kubeadm calls it %s", s.name, s.kubeadmName()).
			fix("if it is the one to destroy, first adopt it with pawl apply, or set name: %s", s.kubeadmName())}
	default:
		return []blocker{block(unfit, n, "cluster", "the host holds %s, and nothing shows that this is of the cluster %s", strings.Join(h.Traces, ", "), s.name).
			fix("take it out of the manifest; or, if nothing there is needed, run kubeadm reset on the host and delete what is left of those")}
	}
	return nil
}

// canEntrust is the part of a gate that asks whose host it is, before a step wipes it or hands it secrets.
func (s *State) canEntrust(t task) []blocker {
	switch t.step {
	case events.Reset:
		return s.unproven(t.node)
	case events.Prepare, events.Init, events.Join, events.UndoInit, events.UndoJoin:
		if s.restoring() {
			return nil // the archive says which cluster it is, and no node is displaced
		}
		return append(s.stranger(t.node, s.clusterCA()), s.impostor(t.node)...)
	}
	return nil
}
