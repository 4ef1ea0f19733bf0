// Package status describes a cluster for people.
package status

import (
	"cmp"
	"slices"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/drift"
	"github.com/pawl/pawl/machines/internal/facts"
)

// Of describes the cluster as the events applied so far show it.
func Of(s *facts.State) events.Status {
	status := History(s)
	status.Cluster, status.Phase, status.CA, status.Paused, status.Nodes = s.Name, phase(s), s.CA, s.Paused, []events.NodeStatus{}
	if s.Run == nil {
		return status
	}
	seen := &s.Cluster.Last
	status.Labels = s.Manifest.Labels
	status.Etcd, status.Alarms, status.Addons, status.Blockers, status.Warnings = seen.Members, seen.Alarms, seen.Addons, s.Run.Blockers, warnings(s)
	status.MachineDeployments, status.ServiceCertificates = s.MachineDeployments(), seen.ServiceCertificates
	for _, n := range slices.Concat(s.Listed(), s.Strays()) {
		status.Nodes = append(status.Nodes, row(s, n))
	}
	for _, keys := range events.AllKeys {
		if r, begun := s.Rotation(keys); begun {
			left := names(s.Listed(), func(n *facts.Node) bool { return n.Member() && n.Lags(r) })
			status.Rotations = append(status.Rotations, events.RotationStatus{Rotation: r, Left: left})
		}
	}
	for _, n := range s.Planes() {
		if note := n.Last().Backup; note.Taken.After(cmp.Or(status.Backup, &events.BackupFacts{}).Taken) {
			status.Backup = &note
		}
	}
	// A backup's run does not probe again, so the log may know of a later one than the hosts were seen with.
	if s.LastBackup.Truncate(time.Second).After(cmp.Or(status.Backup, &events.BackupFacts{}).Taken) {
		status.Backup = &events.BackupFacts{Taken: s.LastBackup}
	}
	return status
}

func row(s *facts.State, n *facts.Node) events.NodeStatus {
	h := n.Last()
	row := events.NodeStatus{
		ID: n.ID, Name: n.Name(), Address: s.Address(n), Server: n.Server.ID, Role: n.Role, State: n.State, Dropped: n.Unlisted,
		Operation: n.Turn.Operation, Version: n.Worker.Version, Outdated: outdated(s, n), Certificates: h.Certificates,
		Maintenance: n.Maintenance(), Group: n.Host.Group, OS: h.System.OS, Kernel: h.System.Kernel, RebootRequired: h.RebootRequired,
	}
	if n.Step != nil && n.Step.Running {
		row.Step = n.Step.Step
	} else if n.Fresh() {
		row.Step = h.Running
	}
	if n.Member() && h.Node != nil {
		row.Version, row.UID, row.Runtime = h.Node.Version, h.Node.UID, h.Node.Runtime
		if !h.Node.Schedulable {
			row.Cordoned = cmp.Or(string(h.Node.Cordoned), "other")
		}
		if !h.Node.Schedulable && row.Maintenance != nil {
			row.Cordoned = events.CheckMaintenance
		}
	}
	// The API knows it even while the host does not answer.
	for _, found := range s.Cluster.Last.Found {
		if found.Name == row.Name || found.IP == row.Address {
			row.UID = cmp.Or(row.UID, found.UID)
		}
	}
	if h.Plane != nil && h.Plane.Database.Size > 0 {
		row.Database = new(h.Plane.Database)
	}
	return row
}

func outdated(s *facts.State, n *facts.Node) bool {
	return s.Managed && !n.Absent && !n.Worker.Leaving && s.Outdated(n)
}

// History is the part of a status that no probe can show.
func History(s *facts.State) events.Status {
	status := events.Status{Refused: s.Refused}
	if len(s.Drift.Steps)+len(s.Drift.Blockers) > 0 {
		status.Drift = new(s.Drift)
	}
	if s.Run == nil {
		return status
	}
	status.Run = new(describe(s, s.Run))
	if last := s.LastChange(); last.Finished && last.Result != nil && last.Result.Outcome != events.Done {
		status.Unfinished = &events.Unfinished{RunStatus: describe(s, last), Deferred: s.Deferred != nil && s.Deferred.Run == last.ID, Left: names(s.Listed(), func(n *facts.Node) bool {
			return last.Goal == events.GoalReboot && !n.Rebooted && n.Member() && n.SelectedBy(last.Options.Only)
		})}
	}
	return status
}

func describe(s *facts.State, r *facts.Run) events.RunStatus {
	status := events.RunStatus{ID: r.ID, Request: r.Request, Goal: r.Asked, Generation: s.Generation, Actor: r.Actor, Started: r.Started.Time, Reason: r.Options.Reason}
	if r.Finished {
		status.Result = r.Result
	}
	return status
}

func phase(s *facts.State) events.Phase {
	nodes, count := s.Listed(), map[events.NodeState]int{}
	for _, n := range nodes {
		count[n.State]++
	}
	blank, pending := count[events.Provisioned]+count[events.Initialized], count[events.Pending]
	if unmade := len(facts.Filter(nodes, func(n *facts.Node) bool { return !s.Managed && n.Absent && s.LacksServer(n) })); unmade <= pending {
		blank, pending = blank+unmade, pending-unmade
	}
	switch {
	case count[events.Unhealthy] > 0, slices.ContainsFunc(nodes, func(n *facts.Node) bool { return n.Maintenance() != nil && !n.Member() }):
		return events.PhaseDegraded
	case len(nodes) == 0, pending > 0 && pending+blank == len(nodes):
		return events.PhaseUnknown
	case count[events.Healthy] == len(nodes):
		return events.PhaseHealthy
	case blank == len(nodes):
		return events.PhaseAbsent
	}
	return events.PhaseIncomplete
}

// Checked calls the cluster healthy only if the latest run probed every node, and found no work half done and no node down.
func Checked(s *facts.State) events.Status {
	status := Of(s)
	if s.Run == nil || s.Managed {
		return status
	}
	inRun := func(n *facts.Node) bool { return n.Seen.After(s.Run.Started.Sequence) }
	unchecked, ailing, halfDone := false, false, s.Restored() != nil
	for i := range status.Nodes {
		row := &status.Nodes[i]
		row.Unchecked = !inRun(s.Node(row.ID))
		unchecked = unchecked || row.Unchecked && !row.Dropped
		ailing = ailing || !row.Unchecked && !row.Dropped && row.State != events.Healthy
		halfDone = halfDone || row.Operation != "" || row.Step != ""
	}
	down := names(s.Strays(), func(n *facts.Node) bool { return n.State == events.Unhealthy && inRun(n) })
	if listed := s.ListedNames(); s.Cluster.Fresh() && !drift.Networkless(s) {
		down = append(down, facts.Filter(s.Cluster.Last.NotReady, func(name string) bool { return !listed[name] && slices.Contains(s.Census, name) })...)
	}
	status.Warnings = slices.Concat(status.Warnings, warning(sorted(down), "in the cluster, and down"), endOfLife(s))
	switch {
	case ailing:
	case down != nil || (len(status.Alarms) > 0 || s.NoDNS().Any(facts.Unhealthy)) && s.Cluster.After(s.Run.Started.Sequence):
		status.Phase = events.PhaseDegraded
	case unchecked:
		status.Phase = events.PhaseUnknown
	case status.Phase == events.PhaseHealthy && halfDone:
		status.Phase = events.PhaseIncomplete
	}
	return status
}

func names(nodes []*facts.Node, test func(*facts.Node) bool) (names []string) {
	for _, n := range facts.Filter(nodes, test) {
		names = append(names, n.Name())
	}
	return names
}

func sorted(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
