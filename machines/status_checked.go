package machines

import (
	"slices"

	"github.com/pawl/pawl/events"
)

// Checked is [State.Status] as the latest run has seen it. It calls the cluster healthy
// only if that run probed every node, and found no work half done and no node down.
func (s *State) Checked() events.Status {
	status := s.Status()
	if s.run == nil || s.hosted {
		return status
	}
	var unchecked, ailing bool
	for i := range status.Nodes {
		row := &status.Nodes[i]
		row.Unchecked = !s.byID[row.ID].seen.after(s.run.started.sequence)
		unchecked = unchecked || row.Unchecked && !row.Dropped
		ailing = ailing || !row.Unchecked && !row.Dropped && row.State != events.Healthy
	}
	down := s.unlistedDown()
	status.Warnings = append(status.Warnings, warning(down, "in the cluster, and down")...)
	switch {
	case ailing:
	case len(down) > 0 || len(status.Alarms) > 0 && s.cluster.after(s.run.started.sequence):
		status.Phase = events.PhaseDegraded
	case unchecked:
		status.Phase = events.PhaseUnknown
	case status.Phase == events.PhaseHealthy && s.halfDone(status.Nodes):
		status.Phase = events.PhaseIncomplete
	}
	return status
}

func (s *State) halfDone(nodes []events.NodeStatus) bool {
	return s.restored() != nil || slices.ContainsFunc(nodes, func(n events.NodeStatus) bool { return n.Operation != "" || n.Step != "" })
}

// unlistedDown names the nodes that the manifest lacks, and that the run has found to be dead.
func (s *State) unlistedDown() (down []string) {
	listed := s.listedNames()
	for _, n := range s.strays() {
		if n.state == events.Unhealthy && n.seen.after(s.run.started.sequence) {
			down = append(down, n.name())
		}
	}
	// With no network plugin, no Node is Ready.
	networkless := slices.ContainsFunc(s.planes(), func(n *node) bool { return n.facts().Node != nil && n.facts().Node.LacksNetwork })
	if s.cluster.after(s.shaken) && !networkless {
		for _, name := range s.cluster.facts.NotReady {
			if !listed[name] && slices.Contains(s.census, name) {
				down = append(down, name)
			}
		}
	}
	slices.Sort(down)
	return slices.Compact(down)
}

// unfinished describes the latest run, backups aside, if it ended with work left.
func (s *State) unfinished() *events.Unfinished {
	last := s.lastChange()
	if !last.finished || last.result == nil || last.result.Outcome == events.Done {
		return nil
	}
	left := &events.Unfinished{RunStatus: s.describe(last)}
	for _, n := range s.listed() {
		if last.goal == events.GoalReboot && !n.rebooted && n.member() && n.selectedBy(last.options.Only) {
			left.Left = append(left.Left, n.name())
		}
	}
	return left
}

func (s *State) describe(r *run) events.RunStatus {
	status := events.RunStatus{ID: r.id, Request: r.request, Goal: r.asked, Generation: s.generation, Actor: r.actor}
	if r.finished {
		status.Result = r.result
	}
	return status
}
