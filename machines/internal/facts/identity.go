package facts

import (
	"cmp"
	"slices"

	"github.com/pawl/pawl/events"
)

// A cluster is told from others by its CA, and a manifest has only its name. The
// hosts' marks tie the two together, so that a run with an empty log knows them too.

// ClusterCA returns the CA that the log remembers, or else the one on the first control plane that holds a cluster.
func (s *State) ClusterCA() string {
	if s.CA != "" {
		return s.CA
	}
	for _, n := range s.Planes() {
		if h := n.Last(); n.Fresh() && h.CA != "" && !n.Last().UnusedInit() && (h.Plane != nil || h.Unfinished.Stage == "") {
			return h.CA
		}
	}
	return ""
}

// CAHolders returns the listed control planes that have the cluster's CA.
func (s *State) CAHolders() []*Node {
	ca := s.ClusterCA()
	return Filter(s.Planes(), func(n *Node) bool { return ca != "" && n.Last().CA == ca })
}

// MayHoldCluster reports whether a node holds one, or has a host that cannot say.
func (s *State) MayHoldCluster(n *Node) bool {
	return n.HoldsCluster() || !n.Answers() && !s.LacksServer(n)
}

// Belongs reports whether the host completed an init or join of this cluster. No
// file proves that alone: pawl's own unfinished ones are told by their mark.
func (s *State) Belongs(n *Node) bool {
	h := n.Last()
	return h.Unfinished.Stage == "" && h.CA != "" && (s.CA == "" || h.CA == s.CA) && h.Enrolled
}

// StillThere reports whether a node's host can take a step, and is still that node of this cluster.
func (s *State) StillThere(n *Node) bool {
	h := n.Last()
	ours := h.CA != "" && h.CA == s.ClusterCA() || h.CA == "" && h.Unfinished.Stage == events.ResetBegun && !s.markedAsAnothers(n)
	return n.Lockable() && h.Name == n.Known.Name && ours
}

// Predecessor returns the node that must leave before n can take its name or address.
func (s *State) Predecessor(n *Node) *Node {
	return First(s.Condemned(), func(old *Node) bool {
		return old != n && n.Known.Name != "" && (old.Known.Name == n.Known.Name || old.Known.IP == n.Known.IP)
	})
}

// HasStaleRecord reports whether the cluster still has the Node or the etcd member of a host that is blank.
func (s *State) HasStaleRecord(n *Node) bool {
	h := n.Last()
	return h.Node != nil && h.Node.IP == h.IP || n.IsPlane() && s.Cluster.Fresh() && s.HasMember(n)
}

// NameTaken is the blocker of a host whose name another Node has.
func (n *Node) NameTaken() Blockers {
	return Block(Unfit, n, "Name", "the cluster already has a Node of this name, at %s", n.Last().Node.IP).
		Fix("give the host another name; or, if it is that Node's successor: --replace %s", n.Name())
}

// markedAsAnothers reports whether what a host holds is marked as another cluster's.
// Where it has this cluster's CA, the control planes' marks decide.
func (s *State) markedAsAnothers(n *Node) bool {
	h := n.Last()
	marked, holds := h.Cluster.Marked, n.Last().Occupied() || h.Lineage != events.Lineage{}
	return holds && marked != "" && marked != s.Name && (h.CA == "" || h.CA != s.ClusterCA())
}

// Foreign refuses a host that is of another cluster than this one, or during a restore than the archive's, by its CA or by its mark.
func (s *State) Foreign(n *Node) Blockers {
	ca := s.ClusterCA()
	if s.RestoringArchive() {
		ca = s.Run.Archive.CA
	}
	switch h := n.Last(); {
	case h.CA != "" && ca != "" && h.CA != ca && !n.Last().UnusedInit():
		return Block(Unfit, n, "cluster", "the host is in another cluster: its CA is %.12s, and this cluster's is %.12s", h.CA, ca).
			Fix("take it out of the manifest; if the whole cluster was rebuilt, move the state folder aside to adopt the new one")
	case s.markedAsAnothers(n):
		return Block(Unfit, n, "cluster", "the host is in another cluster, %s", h.Cluster.Marked).
			Fix("take it out of the manifest; or, if you do mean that cluster, set name: %s", h.Cluster.Marked)
	}
	return nil
}

// Unproven refuses to wipe a host unless all that it holds is shown to be this cluster's.
func (s *State) Unproven(n *Node) Blockers {
	h, ca := n.Last(), s.ClusterCA()
	if found := s.Foreign(n); found != nil {
		return found
	}
	// The log, a control plane or its cloud may show that the cluster with this CA goes by the manifest's name.
	named, kubeadmName := s.CA != "", ""
	for _, p := range s.CAHolders() {
		names := p.Last().Cluster
		named, kubeadmName = named || names.Marked == s.Name || names.Kubeadm == s.Name || p.Pool != "", cmp.Or(kubeadmName, names.Kubeadm)
	}
	switch {
	case n.Pool != "", len(h.Traces) == 0: // the cloud's marks say whose a pool's server is
	case h.CA != "" && h.CA == ca && named:
	case n.Last().UnusedInit(), h.Unfinished.Stage != "" && h.CA == "": // pawl's own work, and not marked as another's
	case h.CA != "" && h.Plane != nil && !n.IsPlane():
		return Block(Unfit, n, "cluster", "the host is a control plane, and the manifest lists it as a worker").
			Fix("take it out of the manifest; or, if it is this cluster's, list it under controlPlane")
	case h.CA != "" && h.Cluster.Marked == s.Name:
	case h.CA == ca && kubeadmName != "":
		return Block(Unfit, nil, "cluster", "nothing shows that the cluster on these hosts is %s: pawl has not adopted it, and kubeadm calls it %s", s.Name, kubeadmName).
			Fix("if it is the one to destroy, first adopt it with pawl apply, or set name: %s", kubeadmName)
	default:
		return Block(Unfit, n, "cluster", "the host holds %s, and nothing shows that this is of the cluster %s", Commas(h.Traces), s.Name).
			Fix("take it out of the manifest; or, if nothing there is needed, run kubeadm reset on the host and delete what is left of those")
	}
	return nil
}

// acceptsNewKey reports whether the operator has consented to an SSH key that the cluster's record does not have.
// A restore brings back an older record, so it keeps to the keys that it found before.
func (s *State) acceptsNewKey(n *Node) bool {
	o := &s.Run.Options
	return n.Among(o.Replace) || n.Among(o.Lost) || n.Rekeyed || o.Origin != nil && n.Keys != nil && !s.Restoring()
}

// Impostor refuses to let a blank host take the place of a Node or an etcd member, if only its address speaks for it.
func (s *State) Impostor(n *Node) Blockers {
	if !n.Answers() || n.Last().Occupied() || n.Consent != "" || !s.HasStaleRecord(n) || s.Predecessor(n) != nil {
		return nil
	}
	wasMember := n.keysHeldCA != "" && n.keysHeldCA == s.ClusterCA()
	if n.Last().KeyTrust != "" || wasMember || n.Tried(events.CreateServer) || s.acceptsNewKey(n) {
		return nil
	}
	return Block(Unfit, n, "host-key", "the host is blank, the cluster has a node at its address, and nothing shows that its SSH key is that node's").
		Fix("if it is your host, and was reinstalled: --replace %s", n.Name())
}

// SignsOfCluster lists the reasons, apart from the hosts' files, to think that a cluster exists.
func (s *State) SignsOfCluster(founder *Node) (signs Blockers) {
	const check = "no-cluster"
	if s.CA != "" {
		signs = Block(Unfit, nil, check, "the log remembers a cluster (CA %.12s) that was never reset, and no listed host holds it", s.CA).
			Fix("list its control planes, or bring it back with pawl restore; or, if it is gone for good, say so with pawl reset")
	}
	if s.Run.Options.Origin != nil || slices.ContainsFunc(s.Planes(), func(n *Node) bool { return n.Last().Lineage.Unfinished != "" }) {
		signs = append(signs, Block(Unfit, nil, check, "a restore was cut short").
			Fix("run the same pawl restore again; or, if the cluster is to be given up, say so with pawl reset")...)
	}
	// Once the founder's own API server has started, it may be the one that answers.
	if founder.Last().EndpointAnswers && !founder.Last().UnusedInit() {
		signs = append(signs, Block(Unfit, founder, check, "an API server already answers at %s, and no listed host holds its cluster", s.Manifest.Endpoint.Address()).
			Fix("list that cluster's control planes, or correct the endpoint")...)
	}
	return signs
}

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
	return h.Lineage.Epoch < s.Epoch && (h.Plane != nil && h.Unfinished.Stage == "" || n.Last().CutRestore())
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
	return s.RestoringArchive() && a.Digest == "" && (a.Fault == nil || a.Fault.Retriable())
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
