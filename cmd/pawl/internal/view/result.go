package view

import (
	"fmt"
	"strings"

	"github.com/pawl/pawl/events"
)

// PlanOutdated says why a plan that was approved is made again.
func PlanOutdated(r events.Result) string {
	return "The cluster has changed since the plan was made:\n" + Indented(blockerLines(r.Blockers)) + "Planning again."
}

// Result says why a run did not end as done, and what to do next.
func Result(r events.Result) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s", r.Outcome)
	if r.Code != "" {
		fmt.Fprintf(&b, ": %s", r.Code)
	}
	b.WriteString("\n" + blockers(r.Blockers))
	told := map[string]bool{}
	for _, f := range r.Failures {
		fmt.Fprintf(&b, "  %s: step %s: %s\n", nameOf(f.Node), f.Step, printable(f.Fault.Message))
		// One host's output stands for all that failed the same way.
		if told[f.Fault.Message] {
			continue
		}
		told[f.Fault.Message] = true
		for line := range strings.Lines(f.Fault.Output) {
			fmt.Fprintf(&b, "    | %s\n", printable(strings.TrimSuffix(line, "\n")))
		}
		if f.Fault.Fix != "" {
			fmt.Fprintf(&b, "    next: %s\n", printable(f.Fault.Fix))
		}
	}
	if r.Outcome == events.Refused {
		return strings.TrimSuffix(b.String(), "\n") // the same command would be refused again
	}
	if len(r.Blockers)+len(r.Failures) == 0 {
		return b.String() + "Work may be left. The same command goes on from what the hosts show."
	}
	b.WriteString("Then run the same command again: it goes on from what the hosts show.")
	return b.String()
}
