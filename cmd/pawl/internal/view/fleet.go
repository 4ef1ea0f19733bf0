package view

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// A FleetRow is a cluster in one line.
type FleetRow struct {
	Cluster, Phase, Healthy, Version, Run, LastRun, Drift, Expiry, Backup, Notes string
}

// FleetRowOf sums a status up.
func FleetRowOf(s events.Status, now time.Time) FleetRow {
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
	row := FleetRow{
		Cluster: s.Cluster, Phase: string(s.Phase), Healthy: fmt.Sprintf("%d/%d", healthy, len(s.Nodes)), Version: span(versions), Run: outcome(s),
		LastRun: "-", Drift: "-", Expiry: "-", Backup: "-", Notes: strings.Join(notes(s), "; "),
	}
	if r := s.Run; r != nil {
		row.LastRun = fmt.Sprintf("%s %s", r.Goal, ago(r.Started, now))
	}
	if s.Drift != nil {
		row.Drift = strings.TrimPrefix(drift(*s.Drift), "drifted: ")
	}
	if first := s.NextExpiry(); !first.IsZero() {
		row.Expiry = first.UTC().Format(time.DateOnly)
	}
	if s.Backup != nil {
		row.Backup = ago(s.Backup.Taken, now)
	}
	return row
}

// Fleet writes a row for each cluster.
func Fleet(w io.Writer, clusters []events.Status, now time.Time) {
	rows := [][]string{{"CLUSTER", "PHASE", "HEALTHY", "VERSION", "RUN", "LAST RUN", "DRIFT", "CERTS UNTIL", "BACKUP", ""}}
	for _, s := range clusters {
		r := FleetRowOf(s, now)
		rows = append(rows, []string{r.Cluster, r.Phase, r.Healthy, r.Version, r.Run, r.LastRun, r.Drift, r.Expiry, r.Backup, r.Notes})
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

func outcome(s events.Status) string {
	switch run := s.Run; {
	case run == nil:
		return "-"
	case run.Result == nil:
		return "running"
	case s.Unfinished != nil && s.Unfinished.ID == run.ID && s.Unfinished.Deferred:
		return "deferred"
	}
	return string(s.Run.Result.Outcome)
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
	if s.Drift == nil && len(s.Blockers) > 0 {
		notes = append(notes, plural(len(s.Blockers), "blocker"))
	}
	return notes
}
