package view

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/pawl/pawl/events"
)

// Plan writes what a run would do.
func Plan(w io.Writer, p events.Plan) {
	if p.Refusal != nil {
		return // the error says why
	}
	for _, d := range differencesOf(p) {
		fmt.Fprintln(w, printable(title(d))+":")
		indent(w, differenceLines(d))
	}
	if len(p.Steps) == 0 {
		fmt.Fprintf(w, "%s, and no step is planned.\n", headline(p.Status))
	} else {
		fmt.Fprintf(w, "%s. The plan has %s:\n", headline(p.Status), plural(len(p.Steps), "step"))
		var rows [][]string
		for _, s := range p.Steps {
			rows = append(rows, []string{nameOf(s.Node), string(s.Step), s.Reason})
		}
		table(w, "  ", rows)
	}
	route(w, p.Route)
	for _, s := range p.Steps {
		if s.Downtime {
			fmt.Fprintf(w, "warning: the API endpoint will be down during %s on %s\n", s.Step, printable(s.Node))
		}
	}
	for _, risk := range p.Impact.AtRisk {
		fmt.Fprintln(w, "warning: at risk:", printable(risk))
	}
	warnings(w, blockerLines(p.Impact.Hazards))
	unhealthyOrBusy(w, p.Status.Nodes)
	unknown(w, p.Unknown)
	if len(p.Blockers) > 0 {
		fmt.Fprintf(w, "\nA run would wait for these to clear, and then go on with what the hosts show:\n%s", blockers(p.Blockers))
	}
	unfinished(w, p.Status.Unfinished)
	if r := p.Supersedes; r != nil {
		fmt.Fprintf(w, "\nThis would end run %s, the %s that %s started, which has not finished.\n", r.ID, r.Goal, printable(r.Actor.String()))
	}
	warnings(w, p.Status.Warnings)
}

// route is left out for a single hop, which the steps show well enough.
func route(w io.Writer, hops []events.Hop) {
	var names []string
	for _, hop := range hops {
		if hop.Etcd.IsZero() {
			names = append(names, hop.Kubernetes.String())
		} else {
			names = append(names, "etcd "+hop.Etcd.String())
		}
	}
	if len(names) > 1 {
		fmt.Fprintln(w, "The route of the control planes:", strings.Join(names, " -> "))
	}
}

func unknown(w io.Writer, work []events.UnknownWork) {
	if len(work) == 0 {
		return
	}
	fmt.Fprintln(w, "\nNot known yet, and done only if the run finds it needed:")
	var rows [][]string
	for _, u := range work {
		var steps []string
		for _, step := range u.Steps {
			steps = append(steps, string(step))
		}
		if u.Node == events.Any {
			u.Node = "each node"
		}
		rows = append(rows, []string{nameOf(u.Node), cmp.Or(strings.Join(steps, ", "), "any step"), u.Reason})
	}
	table(w, "  ", rows)
}
