package view

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"time"

	"github.com/pawl/pawl/cmd/pawl/internal/timeline"
)

//go:embed page.html
var pageText string

// Page writes runs as one HTML page, the latest first. It has no script, and loads nothing.
func Page(w io.Writer, cluster, head string, runs []*timeline.Run) error {
	page, err := template.New("page").Funcs(template.FuncMap{
		"took": took, "who": Who, "name": nameOf, "label": label,
		"stamp": func(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") },
	}).Parse(pageText)
	if err != nil {
		return err
	}
	charts := make([]chart, len(runs))
	for i, r := range runs {
		c := chart{Run: r, Path: r.CriticalPath(), critical: map[*timeline.Span]bool{}}
		for _, s := range c.Path {
			c.critical[s] = true
		}
		_, c.Details = describeStart(r.ID, r.RunStarted)
		charts[len(runs)-1-i] = c
	}
	return page.Execute(w, struct {
		Cluster, Head string
		Charts        []chart
	}{cluster, head, charts})
}

// A chart places a run's spans on a line from 0 to 100.
type chart struct {
	*timeline.Run
	Path     []*timeline.Span
	Details  []string
	critical map[*timeline.Span]bool
}

func (c chart) Length() time.Duration { return c.End.Sub(c.Start) }

func (c chart) Percent(d time.Duration) string {
	return fmt.Sprintf("%.3f", 100*d.Seconds()/max(c.Length(), time.Millisecond).Seconds())
}

// A bar is a span in its place.
type bar struct {
	*timeline.Span
	Offset      time.Duration
	Left, Width string
	Critical    bool
}

func (c chart) Bar(s *timeline.Span) bar {
	offset := s.Start.Sub(c.Start)
	return bar{s, offset, c.Percent(offset), c.Percent(s.Took()), c.critical[s]}
}

// Ticks are at most ten round times along the run.
func (c chart) Ticks() (ticks []time.Duration) {
	pace := time.Millisecond
	for _, pace = range []time.Duration{
		100 * time.Millisecond, time.Second, 2 * time.Second, 5 * time.Second, 10 * time.Second, 30 * time.Second, time.Minute,
		2 * time.Minute, 5 * time.Minute, 15 * time.Minute, time.Hour, (c.Length() / 8).Truncate(time.Hour) + time.Hour,
	} {
		if c.Length() <= 10*pace {
			break
		}
	}
	for at := time.Duration(0); at <= c.Length()-c.Length()/25; at += pace {
		ticks = append(ticks, at)
	}
	return ticks
}

// Troubles are the run's failed steps and rejected claims.
func (c chart) Troubles() (spans []*timeline.Span) {
	for _, lane := range c.Lanes {
		for _, s := range lane.Spans {
			if s.Kind == timeline.Failure || s.Kind == timeline.Rejection {
				spans = append(spans, s)
			}
		}
	}
	return spans
}
