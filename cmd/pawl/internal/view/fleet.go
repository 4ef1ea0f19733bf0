package view

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// Fleet writes a row for each cluster.
func Fleet(w io.Writer, clusters []events.Status) {
	rows := [][]string{{"CLUSTER", "PHASE", "HEALTHY", "VERSION", "RUN", ""}}
	for _, s := range clusters {
		var (
			healthy  int
			versions []desired.Version
		)
		for _, n := range s.Nodes {
			if n.State == events.Healthy {
				healthy++
			}
			if !n.Version.IsZero() {
				versions = append(versions, n.Version)
			}
		}
		rows = append(rows, []string{s.Cluster, string(s.Phase), fmt.Sprintf("%d/%d", healthy, len(s.Nodes)), span(versions), outcome(s.Run), strings.Join(notes(s), "; ")})
	}
	table(w, "", rows)
}

func span(versions []desired.Version) string {
	if len(versions) == 0 {
		return "-"
	}
	oldest, newest := slices.MinFunc(versions, desired.Version.Compare), slices.MaxFunc(versions, desired.Version.Compare)
	if oldest == newest {
		return oldest.String()
	}
	return oldest.String() + " to " + newest.String()
}

func outcome(run *events.RunStatus) string {
	switch {
	case run == nil:
		return "-"
	case run.Result == nil:
		return "running"
	}
	return string(run.Result.Outcome)
}

func notes(s events.Status) (notes []string) {
	if s.Paused != nil {
		notes = append(notes, "paused")
	}
	if away := slices.DeleteFunc(slices.Clone(s.Nodes), func(n events.NodeStatus) bool { return n.Maintenance == nil }); len(away) > 0 {
		notes = append(notes, plural(len(away), "node")+" in maintenance")
	}
	if u := s.Unfinished; u != nil && u.ID != s.Run.ID {
		notes = append(notes, fmt.Sprintf("last %s %s", u.Goal, u.Result.Outcome))
	}
	if s.Refused != nil {
		notes = append(notes, "latest manifest refused")
	}
	if s.Drift != nil {
		notes = append(notes, drift(*s.Drift))
	} else if len(s.Blockers) > 0 {
		notes = append(notes, plural(len(s.Blockers), "blocker"))
	}
	return notes
}
