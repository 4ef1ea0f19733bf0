package view

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/pawl/pawl/events"
)

// An Explanation is why a node is in its state, and what comes next.
type Explanation struct {
	Node events.NodeStatus `json:"node"`
	// Probed is true if the node and what follows are from the hosts, and not from the log alone.
	Probed bool `json:"probed"`
	// Logged is the node's state in the log, which a probe may have overtaken.
	Logged events.NodeState `json:"logged"`
	Chain  []events.Event   `json:"chain"`
	// Blockers are the node's own, or failing those, whatever holds its steps up.
	Blockers []events.Blocker     `json:"blockers,omitempty"`
	Next     []events.PlannedStep `json:"next"`
	// Unfinished is the last run, if it left work undone on the node, and Running one that has not ended.
	Unfinished *events.Unfinished `json:"unfinished,omitempty"`
	Running    *events.RunStatus  `json:"running,omitempty"`
	// Unknown is why the plan cannot foresee all of the node's steps, if it cannot.
	Unknown string `json:"unknown,omitempty"`
}

// AddPlan takes the node's part of a plan.
func (x *Explanation) AddPlan(plan events.Plan) {
	x.Next = slices.DeleteFunc(append([]events.PlannedStep{}, plan.Steps...), func(s events.PlannedStep) bool { return s.Node != x.Node.Name })
	var all []events.Blocker
	for _, b := range slices.Concat(plan.Status.Blockers, plan.Blockers, cmp.Or(plan.Refusal, &events.Result{}).Blockers) {
		if !slices.Contains(all, b) {
			all = append(all, b)
		}
	}
	x.Blockers = slices.DeleteFunc(slices.Clone(all), func(b events.Blocker) bool { return b.Node != x.Node.Name })
	hasWorkLeft := len(x.Next) > 0 || x.Node.State != events.Healthy && x.Node.State != events.Removed
	if len(x.Blockers) == 0 && hasWorkLeft {
		x.Blockers = all
	}
	if u := plan.Status.Unfinished; u != nil && concerns(u, x.Node.Name) {
		x.Unfinished = u
	}
	if r := plan.Status.Run; r != nil && r.Result == nil {
		x.Running = r
	}
	for _, u := range plan.Unknown {
		if u.Node == x.Node.Name || u.Node == events.Any && x.Unknown == "" {
			x.Unknown = u.Reason
		}
	}
}

func concerns(u *events.Unfinished, node string) bool {
	return slices.Contains(u.Left, node) ||
		slices.ContainsFunc(u.Result.Failures, func(f events.Failure) bool { return f.Node == node }) ||
		slices.ContainsFunc(u.Result.Blockers, func(b events.Blocker) bool { return b.Node == node })
}

var meanings = map[events.NodeState]string{
	events.Pending:     "it is wanted, and its host has not answered",
	events.Provisioned: "its host answers, and holds no cluster",
	events.Initialized: "its host is prepared, and has yet to join",
	events.Partial:     "its host holds part of a cluster, and is no working node",
	events.Joined:      "it has joined, and has yet to pass a probe",
	events.Healthy:     "it has passed every check since it last changed",
	events.Upgraded:    "it was changed, and has yet to pass a probe",
	events.Unhealthy:   "a check of it fails",
	events.Removed:     "it has left the cluster",
}

// Explain writes an explanation.
func Explain(w io.Writer, x Explanation) {
	n := x.Node
	fmt.Fprintf(w, "%s is %s: %s.\n", printable(n.Name), n.State, meanings[n.State])
	if len(x.Chain) > 0 {
		fmt.Fprintln(w, "\nHow it came to that:")
	}
	for _, e := range x.Chain {
		History(w, e, true)
	}
	if x.Logged != n.State && x.Probed {
		fmt.Fprintf(w, "\nThe probe just made shows it %s, which the log does not yet say.\n", n.State)
	}
	unfinished(w, x.Unfinished)
	if len(x.Blockers) > 0 {
		fmt.Fprintf(w, "\nWhat is in the way:\n%s", blockers(x.Blockers))
	}
	fmt.Fprint(w, "\nWhat comes next: ")
	switch {
	case n.Step != "":
		fmt.Fprintf(w, "the end of %s, which is running.\n", n.Step)
	case len(x.Next) > 0:
		fmt.Fprintln(w, "pawl apply would")
		var rows [][]string
		for _, s := range x.Next {
			rows = append(rows, []string{string(s.Step), s.Reason})
		}
		table(w, "  ", rows)
	case n.Dropped:
		fmt.Fprintf(w, "nothing, as the manifest does not list it. To remove it: pawl apply --prune %s\n", printable(n.Name))
	case len(x.Blockers) > 0:
		fmt.Fprintln(w, "no step, until that is cleared. Then run pawl apply.")
	case x.Unfinished != nil && slices.Contains(x.Unfinished.Left, n.Name):
		fmt.Fprintln(w, "its reboot, when the same pawl reboot is run again.")
	case n.Operation != "":
		fmt.Fprintf(w, "the rest of its %s, which pawl apply finishes.\n", n.Operation)
	case x.Running != nil:
		fmt.Fprintf(w, "whatever is left of run %s, the %s that has not finished.\n", x.Running.ID, x.Running.Goal)
	case x.Unknown != "":
		fmt.Fprintf(w, "not known: %s.\n", printable(x.Unknown))
	case x.Probed || n.State == events.Removed:
		fmt.Fprintln(w, "nothing.")
	default:
		fmt.Fprintln(w, "nothing that the log knows of. With -m, the hosts are probed.")
	}
}
