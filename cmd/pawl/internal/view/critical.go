package view

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"github.com/pawl/pawl/cmd/pawl/internal/timeline"
)

// CriticalPath writes what a run's time went on, in order, and then by kind.
func CriticalPath(w io.Writer, r *timeline.Run) {
	length := r.End.Sub(r.Start)
	fmt.Fprintf(w, "Run %s (%s) took %s:\n", r.ID, r.Goal, took(length))
	rows, spent := [][]string{{"AT", "TOOK", "NODE", "ON"}}, map[timeline.Kind]time.Duration{}
	for _, s := range r.CriticalPath() {
		spent[s.Kind] += s.Took()
		if s.Kind != timeline.Decision || s.Took() >= time.Second/2 {
			rows = append(rows, []string{took(s.Start.Sub(r.Start)), took(s.Took()), cmp.Or(s.Node, "-"), label(s)})
		}
	}
	table(w, "  ", rows)
	fmt.Fprintf(w, "Steps took %s, shut gates %s, and probing and deciding %s.\n",
		took(spent[timeline.Step]+spent[timeline.Failure]), took(spent[timeline.Wait]), took(spent[timeline.Decision]))
}

func label(s *timeline.Span) string {
	switch s.Kind {
	case timeline.Wait:
		return "waiting for " + s.What
	case timeline.Decision:
		return "probing and deciding"
	case timeline.Failure:
		return s.What + " failed"
	case timeline.Rejection:
		return s.What + " rejected"
	}
	return s.What
}

// took gives a time to as many digits as are worth reading.
func took(d time.Duration) string {
	if d < time.Minute {
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return d.Round(time.Second).String()
}
