package view

import (
	"fmt"
	"io"
	"strings"

	"github.com/pawl/pawl/events"
)

// unfinished writes how the last run fell short, if it did.
func unfinished(w io.Writer, u *events.Unfinished) {
	if u == nil {
		return
	}
	fmt.Fprintf(w, "\nThe last %s, run %s by %s, left work undone (%s).\n", u.Goal, u.ID, printable(u.Actor.String()), ending(*u.Result))
	indent(w, failureLines(u.Result.Failures))
	if u.Deferred {
		fmt.Fprintln(w, "  The next maintenance window takes the same command, or pawl serve goes on by itself, unless its staged rollout has stopped.")
	}
	if len(u.Left) > 0 {
		fmt.Fprintf(w, "  Not rebooted: %s. The same pawl reboot goes on with those.\n", printable(firstFew(u.Left)))
	}
}

func ending(r events.Result) string {
	return strings.TrimSuffix(fmt.Sprintf("%s: %s", r.Outcome, r.Code), ": ")
}

func failureLines(failures []events.Failure) (lines []string) {
	for _, f := range failures {
		lines = append(lines, fmt.Sprintf("%s: %s: %s", nameOf(f.Node), f.Step, f.Fault.Message))
	}
	return lines
}

// firstFew lists the first few names, and counts the rest.
func firstFew(names []string) string {
	const shown = 10
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}

// headline sums a cluster up in a sentence, which the caller ends.
func headline(s events.Status) string {
	for _, n := range s.Nodes {
		if n.Unchecked && !n.Dropped && s.Phase == events.PhaseUnknown {
			return fmt.Sprintf("Cluster %s was checked only in part", s.Cluster)
		}
	}
	return fmt.Sprintf("Cluster %s is %s", s.Cluster, s.Phase)
}

// unhealthyOrBusy writes the nodes that are down or in the middle of something, whether or not a plan has a step for them.
func unhealthyOrBusy(w io.Writer, nodes []events.NodeStatus) {
	var unhealthy, midway []string
	for _, n := range nodes {
		if n.State == events.Unhealthy && !n.Unchecked {
			unhealthy = append(unhealthy, n.Name)
		}
		if n.Operation != "" {
			midway = append(midway, fmt.Sprintf("%s of %s", n.Operation, n.Name))
		}
	}
	if unhealthy != nil {
		fmt.Fprintln(w, "Unhealthy:", printable(firstFew(unhealthy)))
	}
	if midway != nil {
		fmt.Fprintln(w, "Not finished:", printable(firstFew(midway)))
	}
}
