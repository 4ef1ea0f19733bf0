package view

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/pawl/pawl/events"
)

func blockers(list []events.Blocker) string {
	var b strings.Builder
	for _, blocker := range list {
		fmt.Fprintf(&b, "  %s: %s: %s\n", printable(nameOf(blocker.Node)), blocker.Check, printable(blocker.Saw))
		if blocker.Fix != "" {
			fmt.Fprintf(&b, "    next: %s\n", printable(blocker.Fix))
		}
	}
	return b.String()
}

func blockerLines(list []events.Blocker) []string {
	lines := make([]string, len(list))
	for i, b := range list {
		lines[i] = fmt.Sprintf("%s: %s: %s", nameOf(b.Node), b.Check, b.Saw)
	}
	return lines
}

func drift(d events.Drifted) string {
	if len(d.Steps)+len(d.Blockers) == 0 {
		return "in step with its manifest again"
	}
	return fmt.Sprintf("drifted: %s, %s", plural(len(d.Steps), "step"), plural(len(d.Blockers), "blocker"))
}

func driftLines(d events.Drifted) (lines []string) {
	for _, s := range d.Steps {
		lines = append(lines, strings.TrimPrefix(fmt.Sprintf("%s: %s: %s", s.Node, s.Step, s.Reason), ": "))
	}
	return append(lines, blockerLines(d.Blockers)...)
}

// Who names an actor, and says how far that can be believed.
func Who(a events.Actor) string {
	vouched := a.Authenticated
	a.Authenticated = ""
	switch {
	case vouched == "":
		return a.String() + " (claimed)"
	case a == events.Actor{}:
		return vouched + " (authenticated)"
	}
	return fmt.Sprintf("%s (authenticated), for %s (claimed)", vouched, a)
}

// nameOf is a node's name, which is empty for the cluster as a whole.
func nameOf(node string) string { return cmp.Or(node, "cluster") }

func indent(w io.Writer, lines []string) {
	for _, line := range lines {
		fmt.Fprintln(w, " ", printable(line))
	}
}

// Indented returns lines as they are listed under a heading.
func Indented(lines []string) string {
	var b strings.Builder
	indent(&b, lines)
	return b.String()
}

func warnings(w io.Writer, list []string) {
	for _, warning := range list {
		fmt.Fprintln(w, "warning:", printable(warning))
	}
}

func table(w io.Writer, indent string, rows [][]string) {
	var aligned strings.Builder
	tw := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = printable(cell)
		}
		fmt.Fprintln(tw, strings.Join(row, "\t"))
	}
	_ = tw.Flush() // a Builder takes everything
	for line := range strings.Lines(aligned.String()) {
		fmt.Fprintln(w, indent+strings.TrimRight(line, " \n"))
	}
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// printable keeps text from a host or a publisher from steering the terminal,
// or forging a line of the audit.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text)
}
