package machines

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/events"
)

// restorePreflight returns all that forbids a restore to touch anything.
func (s *State) restorePreflight(now time.Time) []blocker {
	found, ca := s.unknownNames(), s.clusterCA()
	if s.fromArchive() {
		if refusal := s.archiveConflicts(); refusal != nil {
			return refusal
		}
		found, ca = append(found, s.unlistedMembers()...), s.run.archive.CA
	} else {
		found = append(found, s.rebuildConflicts(now)...)
	}
	for _, n := range s.nodes {
		if n.lost && n.isPlane() && s.isEndpoint(n) {
			found = append(found, block(conflict, n, "lost", "the endpoint is its own address").fix("put a host at that address"))
		}
	}
	if len(s.planes()) == 0 {
		found = append(found, block(conflict, nil, "lost", "every control plane is lost").fix("list a host that answers under controlPlane"))
	}
	for _, n := range s.listed() {
		switch h := n.facts(); {
		case !n.answers() && n.isPlane() && !s.lacksServer(n):
			found = append(found, s.missing(n))
		case n.answers() && h.Running == "":
			found = slices.Concat(found, s.stranger(n, ca), s.fitness(n))
		}
	}
	return append(found, duplicates(s.listed())...)
}

// missing is a control plane that does not answer, and that a restore cannot leave running.
func (s *State) missing(n *node) blocker {
	b, fault := s.unreachable(n), n.facts().Fault
	b.kind = passing
	switch {
	case n.pool != "":
		return b.fix("wait for it; or, if it is lost: delete its server in the cloud, and give --lost %s", n.name())
	case !retriable(fault):
		b.kind = unfit
	}
	return b.fix("%s; or, if it was rebuilt or is gone: --lost %s", strings.TrimSuffix(cmp.Or(fault.Fix, "bring it back"), "."), n.name())
}

// archiveConflicts refuses an archive that is not whole, or not of the manifest's cluster.
func (s *State) archiveConflicts() []blocker {
	a, m := s.run.archive, &s.manifest
	refuse := func(fix, format string, args ...any) []blocker {
		return []blocker{block(conflict, nil, "archive", format, args...).fix("%s", fix)}
	}
	switch ca := s.clusterCA(); {
	case s.unchecked():
		return []blocker{block(passing, nil, "archive", "%s", cmp.Or(a.Fault, &events.Fault{Message: "it has not been read"}).Message).
			fix("check that it can be read from where the probe runs")}
	case a.Fault != nil:
		return refuse(cmp.Or(a.Fault.Fix, "use another archive"), "%s", a.Fault.Message)
	case a.Cluster != m.Name:
		return refuse("use an archive of "+m.Name, "it is of another cluster, %s", a.Cluster)
	case ca != "" && ca != a.CA:
		return refuse("use an archive of this one; or, if the archive's is to take its place, first run pawl reset",
			"it is of another cluster of this name: its CA is %.12s, and this cluster's is %.12s", a.CA, ca)
	}
	var found []blocker
	for _, f := range []struct{ field, archived, wanted string }{
		{"kubernetes", a.Kubernetes.String(), m.Kubernetes.String()},
		{"endpoint", a.Endpoint, m.Endpoint.Address()},
		{"network.pods", a.Pods, m.Network.Pods},
		{"network.services", a.Services, m.Network.Services},
		{"network.domain", a.Domain, m.Network.Domain},
	} {
		if f.archived != "" && f.wanted != "" && f.archived != f.wanted {
			found = append(found, block(conflict, nil, f.field, "it is %s in the archive, and the manifest asks for %s", f.archived, f.wanted).
				fix("restore with %s", f.archived))
		}
	}
	return found
}

// unlistedMembers refuses to stop some of a cluster's control planes, and leave others running.
func (s *State) unlistedMembers() (found []blocker) {
	for _, m := range s.cluster.facts.Members {
		listed := slices.ContainsFunc(s.planes(), func(n *node) bool { return n.is(m.IP) || n.is(m.Name) })
		if name := cmp.Or(m.Name, m.IP); !listed && !s.namedLost(name) && !s.namedLost(m.IP) {
			found = append(found, block(conflict, nil, "etcd-members", "etcd's member %s is not a control plane of the manifest, and would go on running", name).
				fix("list its host under controlPlane; or, if it is gone: --lost %s", name))
		}
	}
	return found
}

func (s *State) namedLost(name string) bool {
	lost := s.run.options.Lost
	return len(lost) > 0 && (slices.Contains(lost, name) || slices.ContainsFunc(s.nodes, func(n *node) bool { return n.is(name) && n.among(lost) }))
}

// rebuildConflicts requires a survivor with data, and the operator's word on each of the others.
func (s *State) rebuildConflicts(now time.Time) []blocker {
	n, name := s.survivor(), s.run.options.Origin.Member
	switch {
	case n == nil || n.among(s.run.options.Lost):
		return []blocker{block(conflict, nil, "from-member", "%s is not a listed control plane, or is named as lost", name).fix("name the one that has survived")}
	case !n.answers() || n.facts().Running != "":
		return nil
	case n.facts().Plane == nil || !slices.Contains([]events.Stage{"", events.RebuildBegun}, n.facts().Unfinished.Stage):
		return []blocker{block(conflict, n, "from-member", "it holds no member of etcd").fix("name another, or restore from an archive")}
	}
	found := slices.Concat(s.upgradePath(), s.conflicts(n), slices.DeleteFunc(s.canRebuild(n, now), func(b blocker) bool { return b.kind != conflict }))
	for _, other := range s.planes() {
		if other != n && !other.among(s.run.options.Lost) {
			found = append(found, block(conflict, other, "lost", "a rebuild gives up its member of etcd").fix("consent with --lost %s", other.name()))
		}
	}
	return found
}
