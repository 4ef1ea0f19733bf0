package machines

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// Status describes the cluster as the events applied so far show it.
func (s *State) Status() events.Status {
	status := s.history()
	status.Cluster, status.Phase, status.CA, status.Paused, status.Nodes = s.name, s.phase(), s.ca, s.paused, []events.NodeStatus{}
	if s.run == nil {
		return status
	}
	status.Etcd, status.Blockers, status.Warnings = s.cluster.facts.Members, s.run.blockers, s.warnings()
	status.Alarms, status.Addons, status.Backup = s.cluster.facts.Alarms, s.cluster.facts.Addons, s.lastBackup()
	for _, n := range slices.Concat(s.listed(), s.strays()) {
		h := n.facts()
		row := events.NodeStatus{
			ID: n.id, Name: n.name(), Address: s.address(n), Server: n.server.ID, Role: n.role, State: n.state, Dropped: n.dropped, Operation: n.operation,
		}
		if n.step != nil && n.step.running {
			row.Step = n.step.Step
		} else if n.fresh() {
			row.Step = h.Running
		}
		if n.member() && h.Node != nil {
			row.Version = h.Node.Version
		}
		if row.Certificates = h.Certificates; h.Plane != nil && h.Plane.Database.Size > 0 {
			row.Database = new(h.Plane.Database)
		}
		if s.hosted {
			row.Version, row.Outdated = n.worker.Version, !n.absent && !n.worker.Leaving && s.stale(n)
		}
		status.Nodes = append(status.Nodes, row)
	}
	return status
}

// history is the part of a status that no probe can show.
func (s *State) history() events.Status {
	status := events.Status{Refused: s.refused}
	if len(s.drift.Steps)+len(s.drift.Blockers) > 0 {
		status.Drift = new(s.drift)
	}
	if s.run != nil {
		status.Run, status.Unfinished = new(s.describe(s.run)), s.unfinished()
	}
	return status
}

// strays returns the nodes that left the manifest but not the cluster. One whose
// name is still listed has only changed its address.
func (s *State) strays() []*node {
	listed := s.listedNames()
	return those(s.nodes, func(n *node) bool { return n.dropped && !listed[n.name()] && stray(n) })
}

// stray tells that a node which the manifest does not list still holds something.
func stray(n *node) bool {
	return n.member() || n.state == events.Partial || n.pool != "" && n.server.ID != "" && !n.absent && n.state != events.Removed
}

func (s *State) listedNames() map[string]bool {
	names := map[string]bool{}
	for _, n := range s.listed() {
		names[n.name()] = true
	}
	return names
}

func (s *State) phase() events.Phase {
	nodes := s.listed()
	count := map[events.NodeState]int{}
	for _, n := range nodes {
		count[n.state]++
	}
	blank := count[events.Provisioned] + count[events.Initialized]
	if unmade := len(those(nodes, func(n *node) bool { return !s.hosted && n.absent && s.lacksServer(n) })); unmade <= count[events.Pending] {
		blank, count[events.Pending] = blank+unmade, count[events.Pending]-unmade
	}
	switch {
	case count[events.Unhealthy] > 0:
		return events.PhaseDegraded
	case len(nodes) == 0, count[events.Pending] > 0 && count[events.Pending]+blank == len(nodes):
		return events.PhaseUnknown
	case count[events.Healthy] == len(nodes):
		return events.PhaseHealthy
	case blank == len(nodes):
		return events.PhaseAbsent
	default:
		return events.PhaseIncomplete
	}
}

// warnings lists what an operator should know, and that blocks nothing.
func (s *State) warnings() []string {
	var networkless, firewalled, unlisted, abandoned, lost, outdated, asking, misfits []string
	for _, n := range s.listed() {
		h := n.facts()
		if h.Node != nil && h.Node.LacksNetwork && s.cni() == desired.External {
			networkless = append(networkless, n.name())
		}
		if s.hosted && !n.isPlane() && !n.absent && !n.worker.Leaving && s.stale(n) {
			outdated = append(outdated, n.name())
		}
		if requested(n) {
			asking = append(asking, n.name())
		}
		if h.Node != nil && h.Node.Misfit != "" {
			misfits = append(misfits, n.name()+" ("+h.Node.Misfit+")")
		}
		if h.System.Firewall != "" && !n.member() {
			firewalled = append(firewalled, n.name())
		}
	}
	for _, n := range s.strays() {
		unlisted = append(unlisted, n.name())
	}
	listed := s.listedNames()
	for _, n := range s.nodes {
		if n.consent != "" && n.state == events.Removed && !lockable(n) && n.pool == "" {
			abandoned = append(abandoned, n.name())
		}
		if n.lost {
			lost = append(lost, n.name())
		}
	}
	for _, name := range s.census {
		if !listed[name] {
			unlisted = append(unlisted, name)
		}
	}
	for _, m := range s.cluster.facts.Members {
		if m.Name != "" && !listed[m.Name] && !slices.ContainsFunc(s.planes(), func(n *node) bool { return n.settled.ip == m.IP }) {
			unlisted = append(unlisted, m.Name)
		}
	}
	unlisted = slices.DeleteFunc(unlisted, func(name string) bool {
		return slices.Contains(s.run.options.Prune, name) || slices.Contains(s.run.options.Replace, name) || s.namedLost(name)
	})
	slices.Sort(unlisted)

	var warnings []string
	warn := func(names []string, text string) { warnings = append(warnings, warning(names, text)...) }
	warn(slices.Compact(unlisted), "in the cluster but not in the manifest, and left alone unless named with --prune")
	warn(lost, "lost, and left out: apply joins a host that comes back, or else drop it from the manifest and --prune it")
	warn(outdated, "outdated")
	warn(asking, "a request for a serving certificate is pending, which apply approves")
	warn(misfits, "a request for a serving certificate is pending, and pawl will not approve it")
	warn(networkless, "not Ready until you install a network plugin")
	warn(firewalled, "a host firewall is on, and pawl opens it neither for Kubernetes' ports nor for the pod and service ranges")
	warn(abandoned, "removed from the cluster, but the host was not cleaned: run kubeadm reset on it before it is used again")
	if s.manifest.Network.CNI == desired.External && s.cluster.facts.Flannel {
		warnings = append(warnings, "network.cni is external, and the flannel that pawl installed is left in place")
	}
	return slices.Concat(warnings, s.defaultWarnings(), s.podNetworkWarnings(), s.networkWarnings(), s.overrideWarnings(), s.secretWarnings(),
		s.lockWarnings(), s.certificateWarnings(), s.cloudWarnings(), s.addonWarnings())
}

// warning says something of some nodes, if there are any.
func warning(names []string, text string) []string {
	const shown = 10
	if len(names) == 0 {
		return nil
	}
	if len(names) > shown {
		names = append(names[:shown], fmt.Sprintf("and %d more", len(names)-shown))
	}
	return []string{strings.Join(names, ", ") + ": " + text}
}
