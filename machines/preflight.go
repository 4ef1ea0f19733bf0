package machines

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/events"
)

// unsurveyed lists what has yet to be probed before preflight can judge.
func (s *State) unsurveyed() []blocker {
	found := s.cloudUnsurveyed()
	if found != nil || s.hosted {
		return found
	}
	for _, n := range s.inScope() {
		if !n.fresh() {
			found = append(found, awaiting(n))
		}
	}
	if found == nil {
		for _, n := range s.misaddressed() {
			found = append(found, awaiting(n))
		}
	}
	if s.clouded() && !s.cloud.after(s.stirred) {
		found = append(found, awaitingCloud())
	}
	if !s.cluster.after(s.blinded) {
		if found = append(found, awaiting(nil)); s.reading() {
			found = append(found, block(passing, nil, "archive", "it is being read to its end").fix("wait"))
		}
	}
	return found
}

// preflight returns every problem on every host.
func (s *State) preflight(now time.Time) []blocker {
	nodes := s.listed()
	var found []blocker
	resetting, ca := s.run.goal == events.GoalReset, s.clusterCA()
	switch {
	case s.hosted:
		return s.managedConflicts()
	case s.wrongName() != nil:
		return s.wrongName()
	case !resetting && !s.planesOnly() && s.missingText() != nil:
		return s.missingText()
	case s.restoring():
		return s.restorePreflight(now)
	case s.planesOnly():
		// Nothing that is wrong with the manifest or another host is a reason to go without these.
		for _, n := range s.planes() {
			found = append(found, s.stranger(n, ca)...)
		}
		return append(found, s.unknownNames()...)
	}
	for _, n := range nodes {
		switch {
		case n.consent != "":
			found = append(found, s.stranger(n, ca)...)
		case !s.addressable(n) && (n.pool == "" || n.server.ID == ""), !n.answers() && resetting && n.pool != "":
			// There is a server to create first, or only one to delete.
		case !n.answers():
			// A dead node of a live cluster shuts only the gates that need it.
			if resetting || !s.accountedFor(n) && !s.awaitsAPI(n) {
				if found = append(found, s.unreachable(n)); n.pool != "" {
					found = append(found, s.cloudFault()...) // only the cloud can say whether its server is still there
				}
			}
		case n.facts().Running != "":
		case resetting:
			found = append(found, s.unproven(n)...)
		default:
			found = slices.Concat(found, s.stranger(n, ca), s.impostor(n), s.leftovers(n), s.fitness(n), s.conflicts(n), s.secretConflicts(n), s.runtimeEdits(n))
		}
	}
	if resetting {
		return append(found, s.nothingToReset(found)...)
	}
	return slices.Concat(found, duplicates(nodes), s.foundation(nodes), s.defaultConflicts(), s.networkConflicts(), s.secondNetwork(nodes),
		s.unknownNames(), s.addonConflicts(), s.emptyDirLosses(s.cluster.facts.EmptyDirs), s.unwaived(s.upgradePath()))
}

// lateFindings refuses what preflight could not see, because a host or the API
// was down at the time.
func (s *State) lateFindings() []blocker {
	seen := func(n *node) bool {
		return n.step == nil && n.consent == "" && n.fresh() && n.answers() && n.facts().Running == ""
	}
	found := append(s.unwaived(s.upgradePath()), s.networkConflicts()...)
	for _, n := range those(s.restless(), seen) {
		found = append(found, slices.Concat(s.stranger(n, s.ca), s.impostor(n), s.leftovers(n), s.conflicts(n), s.runtimeEdits(n))...)
	}
	if !s.lacksFlannel() || s.founded() {
		return found
	}
	return append(found, s.secondNetwork(those(s.listed(), seen))...)
}

// accountedFor tells that a host that does not answer is known to be in the cluster.
func (s *State) accountedFor(n *node) bool {
	// A cloud controller deletes the Node of a server that is gone, and leaves its etcd member.
	return n.member() || slices.Contains(s.census, n.name()) || n.pool != "" && s.hasMemberNamed(n)
}

// foreign refuses a host that is in some other cluster.
func foreign(n *node, ca string) []blocker {
	h := n.facts()
	if h.CA == "" || ca == "" || h.CA == ca || disposable(h) {
		return nil
	}
	return []blocker{block(unfit, n, "cluster", "the host is in another cluster: its CA is %.12s, and this cluster's is %.12s", h.CA, ca).
		fix("take it out of the manifest; if the whole cluster was rebuilt, move the state folder aside to adopt the new one")}
}

// leftovers refuses a host with files of a cluster that pawl may not clean up.
func (s *State) leftovers(n *node) []blocker {
	h := n.facts()
	switch {
	case s.superseded(h):
	case n.among(s.run.options.Replace) && !s.cluster.facts.API.OK: // the consent awaits the API
	case cutRestore(h):
		if holder := s.restored(); holder != nil && holder.held.Unfinished == h.Lineage.Unfinished {
			return []blocker{block(unfit, n, "leftovers", "a restore was cut short on the host, and %s already holds the restored cluster", holder.name()).
				fix("join this host to it: pawl apply --replace %s", n.name())}
		}
		return []blocker{block(unfit, n, "leftovers", "a restore was cut short on the host").
			fix("run the same pawl restore again; or, to join this host afresh: --replace %s", n.name())}
	case h.Unfinished.Stage == events.ResetBegun:
		return []blocker{block(unfit, n, "leftovers", "a reset of the host was cut short").
			fix("to join this host afresh: --replace %s; to finish removing the whole cluster: pawl reset", n.name())}
	case n.state == events.Partial && h.Unfinished.Stage == "" && (s.ca == "" || h.CA == "" || h.CA == s.ca):
		return []blocker{block(unfit, n, "leftovers", "the host holds %s, which pawl did not put there", strings.Join(h.Traces, ", ")).
			fix("if nothing there is needed, run kubeadm reset on the host if it has kubeadm, and delete what is left of those")}
	}
	return nil
}

// conflicts lists where the manifest asks for what a running node cannot become.
func (s *State) conflicts(n *node) []blocker {
	h := n.facts()
	if !holdsCluster(n) || h.Unfinished.Stage == events.ResetBegun {
		return nil
	}
	var found []blocker
	fixed := func(field, live, wanted string) {
		if live != "" && wanted != "" && live != wanted {
			found = append(found, block(conflict, n, field, "it is %s in the running cluster, and the manifest asks for %s", live, wanted).
				fix("this cannot be changed in place: put %s back", live))
		}
	}
	fixed("name", h.Name, n.host.Name)
	fixed("privateAddress", h.IP, n.host.PrivateAddress)
	if h.Plane != nil {
		fixed("role", string(events.ControlPlane), string(n.role))
		fixed("network.pods", h.Plane.Pods, s.manifest.Network.Pods)
		fixed("network.services", h.Plane.Services, s.manifest.Network.Services)
		fixed("network.domain", h.Plane.Domain, s.manifest.Network.Domain)
		fixed("endpoint", h.Plane.Endpoint, s.manifest.Endpoint.Address())
	} else if !slices.Contains(h.Traces, "/etc/kubernetes/admin.conf") {
		fixed("role", string(events.Worker), string(n.role))
	}
	return found
}

// duplicates refuses hosts that Kubernetes could not tell apart.
func duplicates(nodes []*node) []blocker {
	var found []blocker
	unique := func(check, what, fix string, value func(*events.HostObserved) string) {
		first := map[string]*node{}
		for _, n := range nodes {
			v := value(n.facts())
			if twin := first[v]; twin != nil {
				found = append(found, block(unfit, n, check, "%s (%s) and %s (%s) have the same %s, %s",
					twin.name(), cmp.Or(twin.host.Address, twin.server.ID), n.name(), cmp.Or(n.host.Address, n.server.ID), what, v).fix("%s", fix))
			} else if v != "" {
				first[v] = n
			}
		}
	}
	unique("MachineID", "/etc/machine-id", "if they are two machines, run on one: rm /etc/machine-id && systemd-machine-id-setup",
		func(h *events.HostObserved) string { return h.System.MachineID })
	unique("Name", "name", "give each a name of its own in the manifest", func(h *events.HostObserved) string { return h.Name })
	unique("Address", "address", "give each a privateAddress of its own", func(h *events.HostObserved) string { return h.IP })
	return found
}

// foundation refuses, before any host is prepared, a cluster that could be
// neither built nor joined.
func (s *State) foundation(nodes []*node) []blocker {
	planes := s.planes()
	if slices.ContainsFunc(planes, func(n *node) bool { return !n.answers() || n.facts().Running != "" || holdsCluster(n) }) {
		return nil
	}
	if len(s.voters()) > 0 || len(planes) == 0 {
		return nil // the cluster is moving to new control planes
	}
	if joined := those(nodes, func(n *node) bool { return n.member() || n.facts().Unfinished.Stage == events.JoinBegun }); joined != nil {
		found := []blocker{noPlane(unfit)}
		for _, n := range those(joined, func(n *node) bool { return !n.answers() }) {
			found = append(found, s.unreachable(n)) // it may be blank by now
		}
		return found
	}
	return s.signsOfCluster(s.founder())
}

// secondNetwork refuses to install flannel over another network plugin.
func (s *State) secondNetwork(nodes []*node) []blocker {
	if other := s.otherNetwork(nodes); s.lacksFlannel() && other != "" {
		return []blocker{block(conflict, nil, "network.cni", "the cluster already has a network plugin: %s", other).fix("set network.cni to external")}
	}
	return nil
}
