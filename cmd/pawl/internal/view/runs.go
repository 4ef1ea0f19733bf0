package view

import (
	"io"
	"strconv"
	"time"

	"github.com/pawl/pawl/cmd/pawl/internal/timeline"
	"github.com/pawl/pawl/events"
)

// A RunRow is a run in one line.
type RunRow struct{ Started, Cluster, ID, Goal, Outcome, Took, Steps, By, Reason string }

// RunRowOf puts an entry into words.
func RunRowOf(e timeline.Entry) RunRow {
	row := RunRow{
		Started: e.Started.UTC().Format(time.RFC3339), Cluster: e.Cluster, ID: e.ID, Goal: string(e.Goal), Outcome: "unfinished", Took: "-",
		Steps: strconv.Itoa(e.Steps), By: Who(e.Actor), Reason: e.Reason,
	}
	if e.Unasked {
		row.By = e.Actor.String()
	}
	switch {
	case e.Missing != nil:
		row.Goal, row.Outcome, row.Steps, row.Reason = "-", "missing", "-", "found on the control planes at this time"
	case e.Outcome != "":
		row.Outcome, row.Took = ending(events.Result{Outcome: e.Outcome, Code: e.Code}), e.Finished.Sub(e.Started).Round(time.Second).String()
	}
	return row
}

// Runs writes a row for each.
func Runs(w io.Writer, entries []*timeline.Entry) {
	rows := [][]string{{"STARTED", "CLUSTER", "RUN", "GOAL", "OUTCOME", "TOOK", "STEPS", "BY", "REASON"}}
	for _, e := range entries {
		r := RunRowOf(*e)
		rows = append(rows, []string{r.Started, r.Cluster, r.ID, r.Goal, r.Outcome, r.Took, r.Steps, r.By, r.Reason})
	}
	table(w, "", rows)
}
