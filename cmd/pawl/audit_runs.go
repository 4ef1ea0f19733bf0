package main

import (
	"io"
	"slices"
	"time"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/cmd/pawl/internal/timeline"
	"github.com/pawl/pawl/cmd/pawl/internal/view"
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/stream"
)

// maxCharts is how many runs one page shows: the latest.
const maxCharts = 50

// runs lays out the runs that began within --since and --at.
func (au *audit) runs() ([]*timeline.Run, stream.Head, error) {
	var log timeline.Log
	wanted := map[string]bool{}
	head, err := au.replay(func(r stream.Record) {
		if au.at.isSet() && au.at.compare(r.Event) < 0 {
			return
		}
		if _, starts := r.Data.(events.RunStarted); starts {
			wanted[r.Run] = !au.since.isSet() || au.since.compare(r.Event) <= 0
			log.Runs = log.Runs[max(0, len(log.Runs)-maxCharts+1):]
		}
		log.Add(r.Event)
	})
	log.Finish()
	runs := slices.DeleteFunc(log.Runs, func(r *timeline.Run) bool { return !wanted[r.ID] })
	if err == nil && len(runs) == 0 {
		err = exit.BadInput("the log of %s has no run that began then", au.cluster)
	}
	return runs, head, err
}

func (au *audit) page() error {
	runs, head, err := au.runs()
	if err != nil {
		return err
	}
	return view.Page(au.Out, au.cluster, head.Hash, runs)
}

// pathReport is the JSON output of audit --critical-path.
type pathReport struct {
	Run   string           `json:"run"`
	Start time.Time        `json:"start"`
	End   time.Time        `json:"end"`
	Path  []*timeline.Span `json:"path"`
}

func (au *audit) criticalPath() error {
	runs, _, err := au.runs()
	if err != nil {
		return err
	}
	r := runs[len(runs)-1]
	return au.Show(pathReport{r.ID, r.Start, r.End, r.CriticalPath()}, func(w io.Writer) { view.CriticalPath(w, r) })
}
