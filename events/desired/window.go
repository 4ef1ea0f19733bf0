package desired

import (
	"slices"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // an image or a runner may have no zones of its own
)

// A Window is a time of the week at which nodes may be taken out of service.
type Window struct {
	// Days are those on which it opens, such as sat and sun. With none, it opens daily.
	Days []string `json:"days,omitempty" decode:"commas"`
	// From is the time of day at which it opens, such as 22:00.
	From string `json:"from"`
	// To is when it closes: on the next day, unless that is later than From.
	To string `json:"to"`
}

const (
	maxWindows = 20
	clock      = "15:04"
)

func (w *Window) normalise() {
	for i, day := range w.Days {
		for d := time.Sunday; d <= time.Saturday; d++ {
			if strings.EqualFold(day, d.String()) || strings.EqualFold(day, dayName(d)) {
				w.Days[i] = dayName(d)
			}
		}
	}
	if w.To == "24:00" {
		w.To = "00:00"
	}
	for _, text := range []*string{&w.From, &w.To} {
		if at, err := time.Parse(clock, *text); err == nil {
			*text = at.Format(clock)
		}
	}
}

func dayName(d time.Weekday) string { return strings.ToLower(d.String()[:3]) }

func (o Rollout) checkWindows(r *report) {
	switch {
	case len(o.Windows) > maxWindows:
		r.add("rollout.windows", "has %d windows: the limit is %d", len(o.Windows), maxWindows)
		return
	case o.TimeZone == "" && len(o.Windows) > 0:
		r.add("rollout.timeZone", "is required with windows, such as Europe/Berlin or UTC")
	case o.TimeZone != "" && zone(o.TimeZone) == nil:
		r.add("rollout.timeZone", "must be a name from the IANA database, in its own letter case, such as Europe/Berlin or UTC")
	}
	for i, w := range o.Windows {
		path := index("rollout.windows", i)
		for j, day := range w.Days {
			if !slices.Contains([]string{"mon", "tue", "wed", "thu", "fri", "sat", "sun"}, day) {
				r.add(index(path+".days", j), "must be one day: mon, tue, wed, thu, fri, sat or sun")
			}
		}
		for _, end := range [][2]string{{"from", w.From}, {"to", w.To}} {
			if _, err := time.Parse(clock, end[1]); err != nil {
				r.add(child(path, end[0]), "must be a time of day from 00:00 to 23:59")
			}
		}
	}
}

// zones keeps those that were loaded, since the guard asks at every claim.
var zones sync.Map

// zone returns nil for a name that is none, or that means something else on each machine.
func zone(name string) *time.Location {
	if known, ok := zones.Load(name); ok {
		return known.(*time.Location)
	}
	loaded, err := time.LoadLocation(name)
	if err != nil || strings.HasPrefix(strings.ToLower(name), "local") {
		return nil
	}
	zones.Store(name, loaded)
	return loaded
}

// NextWindow returns when a node may next be started on: now if a window is open, or if there are none.
func (o Rollout) NextWindow(now time.Time) time.Time {
	loc := zone(o.TimeZone)
	if len(o.Windows) == 0 || loc == nil {
		return now
	}
	year, month, today := now.In(loc).Date()
	at := func(day int, text string) time.Time {
		t, _ := time.Parse(clock, text) // it is valid
		return time.Date(year, month, day, t.Hour(), t.Minute(), 0, 0, loc)
	}
	var openings []time.Time
	// The night on which the clocks go forward can swallow a weekly window, so this looks two weeks ahead.
	for day := today - 1; day <= today+14; day++ {
		for _, w := range o.Windows {
			opens, closes := at(day, w.From), at(day, w.To)
			if w.To <= w.From {
				closes = at(day+1, w.To)
			}
			switch onDay := w.Days == nil || slices.Contains(w.Days, dayName(at(day, "12:00").Weekday())); {
			case !onDay || !now.Before(closes) || !opens.Before(closes):
			case opens.After(now):
				openings = append(openings, opens)
			default:
				return now
			}
		}
	}
	return slices.MinFunc(openings, time.Time.Compare)
}

// Closed says that no window is open and when the next opens, or nothing if a node may be started on.
func (o Rollout) Closed(now time.Time) string {
	if next := o.NextWindow(now); next.After(now) {
		return "no maintenance window is open until " + next.Format("Mon 2006-01-02 15:04") + " " + o.TimeZone
	}
	return ""
}
